package main

// The kinds of bucket that --store takes, besides a directory.
import (
	_ "gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob"
)
