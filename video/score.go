package video

import (
	"errors"
	"fmt"
	"image"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Score counts pixels by the rules of the CDnet benchmark (Goyette and others, 2012).
// Its ratios are NaN when they would divide by zero.
type Score struct {
	Frames                                                       int
	TruePositives, FalsePositives, FalseNegatives, TrueNegatives int64
}

// CDnet's labels are 0 for static, 50 for shadow, 85 outside the region of interest,
// 170 for unknown and 255 for moving.
const (
	labelShadow = 50
	labelMoving = 255
)

// scoreMask compares the mask with labels of the same size: 255 is foreground, up to 50 (shadow)
// is background, and other values do not count.
func (r Result) scoreMask(labels image.Image) (Score, error) {
	if labels == nil || labels.Bounds().Size() != r.layout.getBounds().Max {
		return Score{}, fmt.Errorf("labels must be an image of the frame's size, %d×%d", r.layout.width, r.layout.height)
	}
	gray := layout{width: r.layout.width, height: r.layout.height, planes: 1}
	values := gray.newPackedFrame()
	gray.storeImage(values, labels)
	var counts [2][256]int64 // by the mask's lowest bit, then by label
	for i, masked := range r.Mask().Pix {
		counts[masked&1][values[i]]++
	}
	score := Score{Frames: 1, TruePositives: counts[1][labelMoving], FalseNegatives: counts[0][labelMoving]}
	for label := range labelShadow + 1 {
		score.FalsePositives += counts[1][label]
		score.TrueNegatives += counts[0][label]
	}
	return score, nil
}

// add adds the counts of other to s.
func (s *Score) add(other Score) {
	s.Frames += other.Frames
	s.TruePositives += other.TruePositives
	s.FalsePositives += other.FalsePositives
	s.FalseNegatives += other.FalseNegatives
	s.TrueNegatives += other.TrueNegatives
}

func computeRatio(count, otherCount int64) float64 { return float64(count) / float64(count+otherCount) }

// Recall returns the share of the true foreground that was found.
func (s Score) Recall() float64 { return computeRatio(s.TruePositives, s.FalseNegatives) }

// Precision returns the share of what was found that is true foreground.
func (s Score) Precision() float64 { return computeRatio(s.TruePositives, s.FalsePositives) }

// Specificity returns the share of the true background that is outside the mask.
func (s Score) Specificity() float64 { return computeRatio(s.TrueNegatives, s.FalsePositives) }

// PercentWrong returns the percentage of pixels that are misclassified.
func (s Score) PercentWrong() float64 {
	return 100 * computeRatio(s.FalsePositives+s.FalseNegatives, s.TruePositives+s.TrueNegatives)
}

// FMeasure returns the harmonic mean of recall and precision.
func (s Score) FMeasure() float64 {
	return computeRatio(2*s.TruePositives, s.FalsePositives+s.FalseNegatives)
}

// Truth is a directory of ground truth, laid out as CDnet's.
type Truth struct {
	directory   string
	files       map[string]string // by getLabelKey
	first, last int               // the numbers of the frames that count
}

// OpenTruth opens a directory of label images, or a CDnet sequence that has one named groundtruth.
// An image labels the frame whose name ends in the same number (gt000012 labels in000012 and frame 12
// of a video), or else has the same name. A temporalROI.txt in or beside the directory gives the first
// and last numbers that count.
func OpenTruth(directory string) (*Truth, error) {
	if inner := filepath.Join(directory, "groundtruth"); isDirectory(inner) {
		directory = inner
	}
	files, err := listFrames(directory)
	if err != nil {
		return nil, err
	}
	t := &Truth{directory: directory, files: make(map[string]string, len(files)), last: math.MaxInt}
	for _, file := range files {
		key, _ := getLabelKey(getStem(file))
		if other, exists := t.files[key]; exists {
			return nil, fmt.Errorf("%s and %s label the same frame", other, file)
		}
		t.files[key] = file
	}
	return t, t.readRange()
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// getLabelKey returns what a frame's name shares with its labels' name, and the number it ends in, if any.
func getLabelKey(name string) (key string, number int) {
	number, err := strconv.Atoi(name[len(strings.TrimRight(name, digits)):])
	if err != nil {
		return name, 0
	}
	return strconv.Itoa(number), number
}

func (t *Truth) readRange() error {
	for _, location := range []string{".", ".."} {
		path := filepath.Join(t.directory, location, "temporalROI.txt")
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if _, err := fmt.Sscan(string(text), &t.first, &t.last); err != nil {
			return fmt.Errorf("%s should hold the numbers of the first and last frames to score: %w", path, err)
		}
		break
	}
	return nil
}

// scoreResult scores a result against its labels. A frame that has none, or does not count, scores nothing.
func (t *Truth) scoreResult(r Result) (Score, error) {
	key, number := getLabelKey(r.Name)
	file, isLabeled := t.files[key]
	if !isLabeled || number < t.first || number > t.last {
		return Score{}, nil
	}
	labels, err := readImage(file, r.layout.getBounds().Max)
	if err != nil {
		return Score{}, err
	}
	return r.scoreMask(labels)
}

// newUnmatchedError is the error of a run in which no frame was scored.
func (t *Truth) newUnmatchedError() error {
	if t.last < math.MaxInt {
		return fmt.Errorf("no frame was scored: %s labels none of them from %d to %d, the range in temporalROI.txt", t.directory, t.first, t.last)
	}
	return fmt.Errorf("no frame was scored: no name in %s ends in the same number as a frame's", t.directory)
}
