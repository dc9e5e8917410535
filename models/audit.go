package models

import "time"

// AuditEntry is one line of xoscore's audit log. It holds no field's value but a record's name.
type AuditEntry struct {
	Time time.Time `json:"time"`
	User string    `json:"user"`
	// Source is the address that the call came from. It is empty for a command on the database itself.
	Source string `json:"source"`
	Verb   string `json:"verb"`
	// Model, Name and ID are the record's, as far as there is one.
	Model string `json:"model"`
	Name  string `json:"name"`
	ID    int32  `json:"id,omitempty"`
	// Fields are those that an update changed.
	Fields  []string `json:"fields,omitempty"`
	Refused bool     `json:"refused"`
	// Message says why it was refused, or which record took this one along.
	Message string `json:"message,omitempty"`
	// Note is what the writer said, such as the Git commit that the write stands for.
	Note string `json:"note,omitempty"`
}

// AuditFilter selects entries. An empty field selects all.
type AuditFilter struct {
	User string
	// Model also selects the models that derive from it.
	Model *Model
	Name  string
	ID    int32
	// Since is the first moment, and Until the one after the last.
	Since, Until time.Time
}

// DeletedRecord is a record that can be brought back, or just was.
type DeletedRecord struct {
	// Record lacks its data or definition.
	Record Record
	// Time and User are the deletion's.
	Time time.Time
	User string
	// Reaped says that the deletion had run its course, and only xoscore still kept a copy.
	Reaped bool
	// Replaced says that it stays deleted, because it or a record that it needs has been made again under its name.
	Replaced bool
}
