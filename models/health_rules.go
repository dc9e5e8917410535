package models

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// MaxHealthRules is the most rules that one record's options may hold.
const MaxHealthRules = 100

// HealthRule says in CEL how to judge the objects of some kinds. docs/health.md describes the fields.
type HealthRule struct {
	Group          string   `json:"group,omitempty"`
	Kinds          []string `json:"kinds,omitempty"`
	Failed         string   `json:"failed,omitempty"`
	Waiting        string   `json:"waiting,omitempty"`
	Ready          string   `json:"ready,omitempty"`
	Message        string   `json:"message,omitempty"`
	StatusOptional bool     `json:"status_optional,omitempty"`
}

// HealthRules is a list of rules. In JSON it refuses an unknown key, since a misspelt "failed" would hide failures.
type HealthRules []HealthRule

// UnmarshalJSON implements json.Unmarshaler.
func (l *HealthRules) UnmarshalJSON(text []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil {
		return errors.New("option health_rules must be a list of rules")
	}
	if len(items) > MaxHealthRules {
		return fmt.Errorf("option health_rules has %d rules, and the limit is %d", len(items), MaxHealthRules)
	}
	*l = nil
	for i, item := range items {
		rule, err := ParseHealthRule(item)
		if err != nil {
			return fmt.Errorf("option health_rules: rule %d: %w", i+1, err)
		}
		*l = append(*l, rule)
	}
	return nil
}

// ParseHealthRule reads one rule from JSON. It does not check the expressions.
func ParseHealthRule(text []byte) (rule HealthRule, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&rule)
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return rule, nil
	case !mistyped:
		return rule, fmt.Errorf("%s; a rule takes group, kinds, failed, waiting, ready, message and status_optional", strings.TrimPrefix(err.Error(), "json: "))
	case wrong.Field == "":
		return rule, errors.New("a rule must be a map")
	case wrong.Field == "kinds":
		return rule, errors.New("kinds must be a list of names")
	case wrong.Field == "status_optional":
		return rule, errors.New("status_optional must be true or false")
	}
	return rule, fmt.Errorf("%s must be text, so put it in quotes", wrong.Field)
}

// OwnHealthRules returns the rules in the record's own options, whatever state its other options are in.
func OwnHealthRules(r Record) (HealthRules, error) {
	var options struct {
		Rules HealthRules `json:"health_rules"`
	}
	text := []byte(optionsText(r))
	if !bytes.HasPrefix(text, []byte("{")) || !json.Valid(text) {
		return nil, nil
	}
	err := json.Unmarshal(text, &options)
	return options.Rules, err
}
