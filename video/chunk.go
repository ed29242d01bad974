package video

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/varfit/varfit/internal/limit"
)

// chunkBytes bounds a default chunk of large frames.
const chunkBytes = 256 << 20

// prefetchDivisor is the length of a chunk over that of its prefetched part. Decoding that part takes
// about as long as the model's update, which alone would leave cores idle.
const prefetchDivisor = 4

// A chunkReader reads a clip a chunk at a time, and prefetches the start of the next chunk.
type chunkReader struct {
	clip   *Clip
	frames []packedFrame // the current chunk

	prefetch        sync.WaitGroup // guards the fields below, and the clip's source and position
	prefetched      []packedFrame
	prefetchedCount int
	prefetchErr     error
}

// newChunkReader checks options and the memory that they need, and allocates the buffers.
func (c *Clip) newChunkReader(options Options) (*chunkReader, error) {
	const (
		bytesPerKeySample = 12 // a key frame, its background, their inpainted copies and the model
		solverMatrices    = 20 // of float64, that AltPGD's solver holds
	)
	if err := options.validate(); err != nil {
		return nil, err
	}
	frameBytes := c.countSamples() * c.getSampleSize()
	length := cmp.Or(options.Chunk, min(DefaultChunk, max(maxKeyFrames, chunkBytes/frameBytes)))
	bufferCount := length + length/prefetchDivisor
	if c.Len() > 0 {
		length, bufferCount = min(length, c.Len()), min(bufferCount, c.Len())
	}
	bytes := float64(bufferCount)*float64(frameBytes) + bytesPerKeySample*maxKeyFrames*float64(c.countSamples())
	if options.Method != Track {
		bytes += 8 * solverMatrices * solvedColumns * float64(length)
	}
	description := fmt.Sprintf("%s, in chunks of %d frames of %d×%d,", c.path, length, c.width, c.height)
	if err := limit.Check(bytes, description); err != nil {
		return nil, err
	}
	buffers := make([]packedFrame, bufferCount)
	for i := range buffers {
		buffers[i] = c.newPackedFrame()
	}
	return &chunkReader{clip: c, frames: buffers[:length], prefetched: buffers[length:]}, nil
}

// startPrefetch reads the start of the next chunk in the background.
func (r *chunkReader) startPrefetch(ctx context.Context) {
	r.prefetch.Go(func() { r.prefetchedCount, r.prefetchErr = r.clip.readFrames(ctx, r.prefetched) })
}

// readChunk fills r.frames as source.readFrames does. Each call but the first follows one of startPrefetch.
func (r *chunkReader) readChunk(ctx context.Context) (int, error) {
	r.prefetch.Wait()
	for i := range r.prefetchedCount {
		r.frames[i], r.prefetched[i] = r.prefetched[i], r.frames[i]
	}
	if r.prefetchErr != nil {
		return r.prefetchedCount, r.prefetchErr
	}
	count, err := r.clip.readFrames(ctx, r.frames[r.prefetchedCount:])
	return r.prefetchedCount + count, err
}
