package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// addExported pins every name that another module can import from the module in a directory.
func (p *pins) addExported(root string) error {
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && !canBeImported(filepath.Join(root, name)):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		for _, exported := range exportedNames(file) {
			p.add("export %s.%s", filepath.Dir(name), exported)
		}
		return nil
	})
}

func canBeImported(dir string) bool {
	name := filepath.Base(dir)
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	isAnotherModule := err == nil
	return !isAnotherModule && name != "internal" && name != "testdata" && !strings.HasPrefix(name, ".")
}

// exportedNames gives a field or a method after its type, as in Result.Manifests.
func exportedNames(file *ast.File) []string {
	var names [][]string
	for _, declaration := range file.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			names = append(names, append(receiver(declaration), declaration.Name.Name))
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				names = append(names, declaredNames(spec)...)
			}
		}
	}
	var exported []string
	for _, parts := range names {
		if !slices.ContainsFunc(parts, func(part string) bool { return !token.IsExported(part) }) {
			exported = append(exported, strings.Join(parts, "."))
		}
	}
	return exported
}

func receiver(function *ast.FuncDecl) []string {
	if function.Recv == nil {
		return nil
	}
	return []string{typeName(function.Recv.List[0].Type)}
}

func declaredNames(spec ast.Spec) (names [][]string) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			names = append(names, []string{name.Name})
		}
	case *ast.TypeSpec:
		names = append(names, []string{spec.Name.Name})
		for _, member := range members(spec.Type) {
			for _, name := range member.Names {
				names = append(names, []string{spec.Name.Name, name.Name})
			}
			if len(member.Names) == 0 {
				names = append(names, []string{spec.Name.Name, typeName(member.Type)})
			}
		}
	}
	return names
}

func members(t ast.Expr) []*ast.Field {
	switch t := t.(type) {
	case *ast.StructType:
		return t.Fields.List
	case *ast.InterfaceType:
		return t.Methods.List
	default:
		return nil
	}
}

// typeName leaves out a pointer's star, the package and type parameters.
func typeName(t ast.Expr) string {
	for node := range ast.Preorder(t) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			return node.Sel.Name
		case *ast.Ident:
			return node.Name
		}
	}
	return ""
}
