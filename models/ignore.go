package models

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Ignore names fields that are set when an object is created, and then left to others.
type Ignore struct {
	Kind string `json:"kind"`
	// Name, if set, is that of the only object that is meant.
	Name  string   `json:"name,omitempty"`
	Paths []string `json:"paths"`
}

// UnmarshalJSON refuses unknown keys, since with `name` misspelt the fields of every object would be ignored.
func (i *Ignore) UnmarshalJSON(text []byte) error {
	type plain Ignore
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*plain)(i)); err != nil {
		return errors.New(`option ignore takes a list such as [{"kind": "Deployment", "name": "web", "paths": ["spec.replicas"]}], in which name is optional`)
	}
	if !kindName.MatchString(i.Kind) || len(i.Paths) == 0 {
		return errors.New("each entry of the option ignore needs paths, and a kind as it is written in a manifest, such as Deployment")
	}
	for _, path := range i.Paths {
		if _, err := SplitPath(path); err != nil {
			return fmt.Errorf("option ignore: %w", err)
		}
	}
	return nil
}

var (
	kindName = regexp.MustCompile(`^[A-Z][-A-Za-z0-9]*$`)
	pathStep = regexp.MustCompile(`^(?:\.([^.\[\]/"\s]+)|\[("(?:[^"\\]|\\.)*")\]|(\[(?:\*|\d+|\w+=[^\]]+)\]))`)
)

// SplitPath returns the steps of a path such as spec.containers[name=app].env[*] or metadata.annotations["a.b/c"].
// A step into a list keeps its brackets.
func SplitPath(path string) (steps []string, err error) {
	rest := "." + strings.TrimPrefix(path, ".")
	for rest != "" {
		match := pathStep.FindStringSubmatch(rest)
		if match != nil && match[2] != "" {
			match[2], err = strconv.Unquote(match[2])
		}
		if match == nil || err != nil {
			return nil, fmt.Errorf(`cannot read the path %.200q; write it like spec.containers[name=app].image or metadata.annotations["example.com/key"]`, path)
		}
		steps, rest = append(steps, match[1]+match[2]+match[3]), rest[len(match[0]):]
	}
	return steps, nil
}
