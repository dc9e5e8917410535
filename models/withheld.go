package models

// withheldPayload is neither JSON nor a manifest, so it cannot be taken for a record that wants no objects.
const withheldPayload = "{withheld: this record is another cluster's"

// Withhold replaces a record's data or definition, for a reader that may know of the record and not of its content.
func Withhold(r Record) {
	if f := payloadField(r); f != nil {
		Set(r, f.Name, Text(withheldPayload))
	}
}

// Withheld reports whether Withhold has been at the record.
func Withheld(r Record) bool {
	f := payloadField(r)
	return f != nil && Get(r, f.Name).Text() == withheldPayload
}

func payloadField(r Record) *Field {
	if f := Of(r).Field("resource_definition"); f != nil {
		return f
	}
	return Of(r).Field("data")
}
