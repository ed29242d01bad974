// Package video does background subtraction: it splits the video of a fixed camera into background and foreground.
//
// With frames as the columns of a matrix, the empty scene under changing illumination is low-rank and
// what moves in front of it is sparse. [Open] or [FromImages] gives a [Clip]; [Separate] yields each
// frame's parts, and [Export] writes them to files and scores them. Both hold one chunk of frames
// at a time, and give the same results at any thread count.
//
// The default method, [Track], aligns each frame to the background and keeps the low-rank part factored:
// a basis, learned from a few key frames of each chunk, times an illumination, fitted to each frame by
// alternating projections. The sparse part is what a hard threshold leaves, less dynamic background and
// shadows, and only its support is stored.
// [AltPGD] is the estimator of Lv, Cui and Liu (NeurIPS 2021, Corollary 2).
package video

//go:generate go run ./internal/film -figure ../docs/images/video.png
