// Package recordgraph says what records mean together: a record's cluster and namespaces, what it needs and what needs
// it, what a delete takes along, its state, and its redacted form. xosync, xoscore, the status page and xosctl all ask
// here, so they cannot disagree.
//
// Every answer is a pure function of what a Reader returns, and reads only the records that bear on it. Only Redact
// changes a record that it is given. Edges may form cycles, so whoever follows them must remember where it has been.
package recordgraph
