package manifest

import (
	"regexp"
	"slices"
	"strings"
)

// Text that is commented out need not be YAML any more, so it is judged line by line, and hidden where in doubt.
var (
	textLine      = regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n|$)`)
	commentMarks  = regexp.MustCompile(`^\x{feff}?[ \t]*#([ \t]*#)*`)
	documentStart = regexp.MustCompile(`^\x{feff}?(#[# ]?)*---(\s|$)`)
	anyKind       = regexp.MustCompile(`(?i)\bkind["']?\s*:`)
	secretKind    = regexp.MustCompile(`(?i)\bkind\\?["']?\s*:\s*\\?["']?(Secret(List)?|TokenReview)\b`)
	dataKey       = regexp.MustCompile(`(?i)(^|[\s{,"'])((string_?)?data|token)\\?["']?\s*:`)
	stringDataKey = regexp.MustCompile(`(?i)(^|[\s{,"'])string_?data\\?["']?\s*:`)
	publicKey     = regexp.MustCompile(`^\s*(- )?["']?(` + strings.Join(publicFields, "|") + `)["']?\s*:`)
)

// maskComments hides the values of the Secrets that are commented out, in whole or in part, and reports whether there are any.
func maskComments(definition string) (masked string, found bool) {
	if !strings.Contains(definition, "#") {
		return definition, false
	}
	lines := textLine.FindAllString(definition, -1)
	for rest := lines; len(rest) > 0; {
		end := slices.IndexFunc(rest[1:], documentStart.MatchString) + 1
		if end == 0 {
			end = len(rest)
		}
		found = maskDocumentComments(rest[:end]) || found
		rest = rest[end:]
	}
	return strings.Join(lines, ""), found
}

// maskDocumentComments changes the lines of one document in place.
func maskDocumentComments(lines []string) (found bool) {
	secrets := stringDataKey
	if slices.ContainsFunc(lines, secretKind.MatchString) || !slices.ContainsFunc(lines, anyKind.MatchString) {
		secrets = dataKey
	}
	const outside = -1
	keyColumn := outside
	for i, line := range lines {
		marks := commentMarks.FindString(line)
		text := strings.TrimRight(line[len(marks):], "\r\n")
		end, indent := line[len(marks)+len(text):], len(text)-len(strings.TrimLeft(text, " \t"))
		switch key := secrets.FindStringIndex(text); {
		case strings.TrimSpace(text) == "":
		case marks == "":
			keyColumn = outside
		case keyColumn != outside && (len(marks)+indent > keyColumn || !publicKey.MatchString(text)):
			lines[i] = marks + text[:indent] + "***" + end
		case key != nil:
			if keyColumn, found = len(marks)+indent, true; strings.TrimSpace(text[key[1]:]) != "" {
				lines[i] = marks + text[:key[1]] + " ***" + end
			}
		default:
			keyColumn = outside
		}
	}
	return found
}
