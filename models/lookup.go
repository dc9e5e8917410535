package models

import (
	"fmt"

	"google.golang.org/protobuf/proto"
)

// Packed is a record as a question carries it.
type Packed struct {
	Model   string `json:"model"`
	Message []byte `json:"message"`
}

// Pack returns a record, which need not be stored, as a question carries it.
func Pack(r Record) (Packed, error) {
	message, err := proto.Marshal(r)
	return Packed{Model: Of(r).Name, Message: message}, err
}

// Unpack returns the record.
func (p Packed) Unpack() (Record, error) {
	model := Named(p.Model)
	if model == nil {
		return nil, fmt.Errorf("there is no model %.40q", p.Model)
	}
	r := New(model, nil)
	return r, proto.Unmarshal(p.Message, r)
}

// LookupRequest asks a cluster for objects, or, with no Kind, for its Capabilities.
type LookupRequest struct {
	// For is the resource record, without its definition, whose rights the objects are read with.
	For Packed `json:"for"`

	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	// Namespace is empty for all of them, and Name for a list.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Capabilities are what a cluster is and serves.
type Capabilities struct {
	// Version is such as v1.34.3.
	Version string `json:"version"`
	Major   string `json:"major"`
	Minor   string `json:"minor"`
	// APIVersions has every GROUP/VERSION and GROUP/VERSION/KIND, sorted.
	APIVersions []string `json:"apiVersions"`
	// Namespace is where the record's objects go if they name none.
	Namespace string `json:"namespace"`
}
