package models

import "strings"

// bindingPrefix starts the backend_handle of a KubernetesService that is bound. It is a stored format.
const bindingPrefix = "cluster:"

// Binding returns the UIDs by which a KubernetesService knows its cluster, or nil if it is not bound to one.
func Binding(service Record) []string {
	if uids, bound := strings.CutPrefix(service.GetBackendHandle(), bindingPrefix); bound {
		return strings.Split(uids, ",")
	}
	return nil
}

// Bind returns the fields that bind a KubernetesService to the cluster with those UIDs. With none, they unbind it.
func Bind(uids ...string) Values {
	if len(uids) == 0 {
		return Values{"backend_handle": Text("")}
	}
	return Values{"backend_handle": Text(bindingPrefix + strings.Join(uids, ","))}
}
