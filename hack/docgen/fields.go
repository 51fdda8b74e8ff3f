package main

import (
	"reflect"
	"strings"
	"time"

	"github.com/standdown/standdown/internal/cluster/audit"
	"github.com/standdown/standdown/internal/preflight"
	"github.com/standdown/standdown/internal/render/finding"
)

// reports are the JSON that commands print, by the path of the value in it.
var reports = []struct {
	command, root string
	value         any
}{
	{"check", "", finding.Report{}},
	{"preflight", "deployments", []preflight.Prediction{}},
	{"status", "", audit.Audit{}},
}

type field struct {
	path string
	kind reflect.Kind
}

// jsonFields returns the leaves of a type's JSON.
func jsonFields(path string, t reflect.Type) (fields []field) {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return []field{{path, reflect.String}}
	case t.Kind() == reflect.Pointer:
		return jsonFields(path, t.Elem())
	case t.Kind() == reflect.Slice:
		return jsonFields(path+"[]", t.Elem())
	case t.Kind() != reflect.Struct:
		return []field{{path, t.Kind()}}
	}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.IsExported() && name != "-" {
			fields = append(fields, jsonFields(strings.Trim(path+"."+name, "."), f.Type)...)
		}
	}
	return fields
}
