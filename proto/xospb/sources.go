package xospb

import "embed"

// Sources holds the text of the files that a core hands to XOS's Python clients. They compile it with protoc 3.6, on
// Python 2, so it must stay ASCII and cannot use proto3's `optional`.
//
//go:embed common.proto dynamicload.proto modeldefs.proto utility.proto xos.proto xosoptions.proto
var Sources embed.FS
