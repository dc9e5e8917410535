package xproto

import (
	"regexp"
	"slices"
	"strings"
)

// outline is what a model's source says beyond its descriptor.
type outline struct {
	bases   []string
	options options
	fields  map[string]options
}

// tokenPattern matches a comment, a string in either kind of quotes, a word or number, or any other character.
var tokenPattern = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|-?[\w.]+|\S`)

// skim reads the outlines of the models in other services' source. Unlike Parse it refuses nothing: it passes over
// policies and whatever else it does not know, since the core has accepted the text and the descriptors hold the rest.
func skim(source string) map[string]outline {
	tokens := slices.DeleteFunc(tokenPattern.FindAllString(source, -1), func(t string) bool {
		return strings.HasPrefix(t, "//") || strings.HasPrefix(t, "/*")
	})
	outlines := map[string]outline{}
	for len(tokens) > 0 {
		var head, body []string
		_, tokens = cut(tokens, "message")
		head, tokens = cut(tokens, "{")
		body, tokens = cut(tokens, "}")
		if len(head) == 0 {
			continue
		}
		_, bases := cut(head, "(")
		o := outline{bases: bases, options: options{}, fields: map[string]options{}}
		for len(body) > 0 {
			var statement []string
			statement, body = cut(body, ";")
			switch declared, bracketed := cut(statement, "["); {
			case len(declared) < 3:
			case declared[0] == "option":
				o.options.note(declared)
			default:
				o.fields[declared[2]] = options{"modifier": declared[0]}
				o.fields[declared[2]].note(bracketed)
			}
		}
		outlines[head[0]] = o
	}
	return outlines
}

// cut is strings.Cut for tokens.
func cut(tokens []string, separator string) (before, after []string) {
	if i := slices.Index(tokens, separator); i >= 0 {
		return tokens[:i], tokens[i+1:]
	}
	return tokens, nil
}

// note adds each NAME = VALUE among the tokens.
func (o options) note(tokens []string) {
	for i := 1; i+1 < len(tokens); i++ {
		if value := tokens[i+1]; tokens[i] == "=" {
			if len(value) > 1 && (value[0] == '"' || value[0] == '\'') {
				value = value[1 : len(value)-1]
			}
			o[tokens[i-1]] = value
		}
	}
}
