package file

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/varfit/varfit/internal/limit"
)

// workbook is the parts of an xlsx archive that its worksheets share. The XML is decoded here
// because excelize's row iterator discards checksum and syntax errors, and hides cell types and formulas.
type workbook struct {
	parts         map[string]*zip.File // by path, in lower case
	sheets        []worksheet
	sharedStrings []string
	numberFormats []numberFormat // by style index
	isEpoch1904   bool
	// needsCalculation is set by libraries that write formulas without computing them.
	needsCalculation bool
}

type worksheet struct {
	name, path string
	isHidden   bool
}

// numberFormat is what a cell's style says that its number is.
type numberFormat int

const (
	plainFormat numberFormat = iota
	dateFormat
	yearFormat // shows only a year, so the number may be a year or a date
	timeFormat // a time of day or an elapsed time
)

func openWorkbook(src source) (*workbook, error) {
	archive, err := zip.NewReader(src, src.Size())
	if err != nil {
		return nil, fmt.Errorf("it is a corrupt zip archive that cannot be read as an xlsx workbook: %w", err)
	}
	book := &workbook{parts: map[string]*zip.File{}}
	expandedSize := 0.0
	for _, part := range archive.File {
		book.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
		expandedSize += float64(part.UncompressedSize64)
	}
	if maxSize := float64(getMaxExpandedSize(src.Size())); expandedSize > maxSize {
		return nil, fmt.Errorf("it expands to %s, past the limit of %s", limit.Size(expandedSize), limit.Size(maxSize))
	}
	var mainPart string
	if book.parts["_rels/.rels"] != nil {
		relationships, err := book.readRelationships("")
		if err != nil {
			return nil, err
		}
		mainPart = findTarget(relationships, "officeDocument")
	}
	if !strings.HasPrefix(path.Base(mainPart), "workbook") || path.Ext(mainPart) != ".xml" {
		return nil, errors.New("it is a zip archive but not an xlsx workbook: unzip it, or save an .ods or .xlsb file as xlsx and an .npz array as .npy")
	}
	return book, book.readMainPart(mainPart)
}

// readPart calls decode on the XML of a part, and then verifies the part's checksum.
func (b *workbook) readPart(name string, decode func(*xml.Decoder) error) error {
	part := b.parts[strings.ToLower(name)]
	if part == nil {
		return fmt.Errorf("the workbook is corrupt: it lacks %s", shortenText(name))
	}
	content, err := part.Open()
	if err == nil {
		defer content.Close()
		err = decode(xml.NewDecoder(content))
	}
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	if err != nil {
		return fmt.Errorf("the workbook is corrupt: %s: %w", shortenText(name), err)
	}
	return nil
}

func (b *workbook) unmarshalPart(name string, target any) error {
	return b.readPart(name, func(decoder *xml.Decoder) error { return decoder.Decode(target) })
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// readRelationships returns the links from a part, with their targets as paths in the archive.
func (b *workbook) readRelationships(partName string) ([]relationship, error) {
	var document struct{ Relationship []relationship }
	directory, name := path.Split(partName)
	err := b.unmarshalPart(directory+"_rels/"+name+".rels", &document)
	for k := range document.Relationship {
		link := &document.Relationship[k]
		target, isAbsolute := strings.CutPrefix(link.Target, "/")
		if !isAbsolute {
			target = path.Join(directory, target)
		}
		link.Type, link.Target = path.Base(link.Type), target
	}
	return document.Relationship, err
}

func findTarget(relationships []relationship, linkType string) string {
	for _, link := range relationships {
		if link.Type == linkType {
			return link.Target
		}
	}
	return ""
}

func (b *workbook) readMainPart(name string) error {
	var document struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := b.unmarshalPart(name, &document); err != nil {
		return err
	}
	b.isEpoch1904, b.needsCalculation = document.Properties.Date1904, document.Calculation.OnLoad
	relationships, err := b.readRelationships(name)
	if err != nil {
		return err
	}
	for _, sheet := range document.Sheets {
		for _, link := range relationships {
			if link.ID == sheet.ID {
				isVisible := link.Type == "worksheet" && (sheet.State == "" || sheet.State == "visible")
				b.sheets = append(b.sheets, worksheet{name: sheet.Name, path: link.Target, isHidden: !isVisible})
				break
			}
		}
	}
	if err := b.readSharedStrings(findTarget(relationships, "sharedStrings")); err != nil {
		return err
	}
	return b.readStyles(findTarget(relationships, "styles"))
}

// richText is a string item: plain text, or runs of formatted text.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

// characterEscape is how a workbook encodes a character that XML does not allow.
var characterEscape = compileLazily(`_x[0-9A-Fa-f]{4}_`)

func (r richText) String() string {
	text := r.Plain + strings.Join(r.Runs, "")
	if !strings.Contains(text, "_x") {
		return text
	}
	return characterEscape().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16) // the pattern admits only four hexadecimal digits
		return string(rune(code))
	})
}

func (b *workbook) readSharedStrings(name string) error {
	if b.parts[strings.ToLower(name)] == nil { // a cell that refers to one is rejected later
		return nil
	}
	var document struct {
		Items []richText `xml:"si"`
	}
	err := b.unmarshalPart(name, &document)
	for _, item := range document.Items {
		b.sharedStrings = append(b.sharedStrings, item.String())
	}
	return err
}

func (b *workbook) readStyles(name string) error {
	if name == "" {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var document struct {
		Custom []format `xml:"numFmts>numFmt"`
		Styles []format `xml:"cellXfs>xf"`
	}
	err := b.unmarshalPart(name, &document)
	custom := map[int]numberFormat{}
	for _, f := range document.Custom {
		custom[f.ID] = classifyFormatCode(f.Code)
	}
	for _, style := range document.Styles {
		f, ok := custom[style.ID]
		if !ok {
			f = classifyBuiltInFormat(style.ID)
		}
		b.numberFormats = append(b.numberFormats, f)
	}
	return err
}

// classifyBuiltInFormat follows the table of format IDs in ECMA-376, with its East Asian dates.
func classifyBuiltInFormat(id int) numberFormat {
	switch {
	case id >= 18 && id <= 21, id == 32, id == 33, id >= 45 && id <= 47:
		return timeFormat
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return dateFormat
	default:
		return plainFormat
	}
}

// formatLiteral matches the parts of a format code that are no placeholders: quoted and escaped
// text, padding, and colors, conditions and locales in brackets. Elapsed time, [h], is kept.
var formatLiteral = compileLazily(`"[^"]*"|[\\_*].|\[[^\]]*[^\]hms][^\]]*\]|general|am/pm`)

func classifyFormatCode(code string) numberFormat {
	placeholders := formatLiteral().ReplaceAllString(strings.ToLower(code), "")
	switch {
	case strings.ContainsAny(placeholders, "#?") || strings.Contains(placeholders, "0") && !strings.Contains(placeholders, "s.0"):
		return plainFormat
	case strings.Contains(placeholders, "y") && !strings.ContainsAny(placeholders, "md"):
		return yearFormat
	case strings.ContainsAny(placeholders, "yd"):
		return dateFormat
	case strings.ContainsAny(placeholders, "hs") || strings.Contains(placeholders, "[m"):
		return timeFormat
	case strings.Contains(placeholders, "m"):
		return dateFormat
	default:
		return plainFormat
	}
}
