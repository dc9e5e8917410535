package models

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
)

// The bounds of a record's stored results.
const (
	MaxResultsBytes = 4 << 20
	maxResultText   = 2048
	// maxResultItems is for the pods of one object, and for its warnings.
	maxResultItems = 20
)

// Results is what xoscore keeps beside a record about its objects.
type Results struct {
	// Revision is the edit that they speak of. While an edit waits for its turn, that is the one before.
	Revision float64        `json:"revision"`
	Objects  []ObjectResult `json:"objects"`
	// Omitted counts the objects that there was no room for. None of them is in more trouble than those listed.
	Omitted int `json:"omitted,omitempty"`
}

// EncodeResults returns the stored form of a pass's results: Results as JSON, cut down to the bounds.
func EncodeResults(revision float64, objects []ObjectResult) []byte {
	results := Results{Revision: revision, Objects: make([]ObjectResult, len(objects))}
	for i, object := range objects {
		results.Objects[i] = object.clipped()
	}
	for {
		encoded, _ := json.Marshal(results) // only NaN could fail, and the core refuses that as a revision
		if len(encoded) <= MaxResultsBytes {
			return encoded
		}
		if results.Omitted == 0 {
			slices.SortStableFunc(results.Objects, func(a, b ObjectResult) int { return a.State.Compare(b.State) })
		}
		results.Objects = results.Objects[:len(results.Objects)*9/10]
		results.Omitted = len(objects) - len(results.Objects)
	}
}

// ResultsDigest is what Register.Results holds while the encoded results count.
func ResultsDigest(encoded []byte) string {
	sum := sha256.Sum256(encoded)
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

var byTrouble = []ObjectState{ObjectFailed, ObjectWaiting, ObjectUnknown, ObjectReady}

// Compare orders states by how much they need attention, the most first.
func (s ObjectState) Compare(other ObjectState) int {
	return cmp.Compare(slices.Index(byTrouble, s), slices.Index(byTrouble, other))
}

func (o ObjectResult) clipped() ObjectResult {
	o.Message = clipText(o.Message)
	o.Pods = slices.Clone(o.Pods[:min(len(o.Pods), maxResultItems)])
	for i := range o.Pods {
		o.Pods[i].Message = clipText(o.Pods[i].Message)
	}
	o.Warnings = slices.Clone(o.Warnings[:min(len(o.Warnings), maxResultItems)])
	for i := range o.Warnings {
		o.Warnings[i] = clipText(o.Warnings[i])
	}
	return o
}

func clipText(text string) string {
	if len(text) <= maxResultText {
		return text
	}
	return strings.ToValidUTF8(text[:maxResultText-len("...")], "") + "..."
}
