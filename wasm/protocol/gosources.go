package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"
)

const module = "github.com/tabstep/tabstep/"

// goSources reads what reflection does not show: comments, and the constants of a type.
type goSources struct {
	root string
	// byPackage has the declarations of types and constants of each package that has been read.
	byPackage map[string][]*ast.GenDecl
}

func newGoSources(root string) *goSources {
	return &goSources{root: root, byPackage: map[string][]*ast.GenDecl{}}
}

// declarations returns those of a type's package.
func (s *goSources) declarations(t reflect.Type) []*ast.GenDecl {
	folder := strings.TrimPrefix(t.PkgPath(), module)
	if found, isRead := s.byPackage[folder]; isRead {
		return found
	}
	paths, _ := filepath.Glob(filepath.Join(s.root, folder, "*.go"))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			panic(err)
		}
		for _, declaration := range file.Decls {
			if general, isGeneral := declaration.(*ast.GenDecl); isGeneral {
				s.byPackage[folder] = append(s.byPackage[folder], general)
			}
		}
	}
	return s.byPackage[folder]
}

// comment returns that of a struct's field or, without a field, of the struct.
func (s *goSources) comment(t reflect.Type, fieldName string) string {
	for _, declaration := range s.declarations(t) {
		spec, isType := declaration.Specs[0].(*ast.TypeSpec)
		if !isType || spec.Name.Name != t.Name() {
			continue
		}
		if fieldName == "" {
			return declaration.Doc.Text()
		}
		for _, field := range spec.Type.(*ast.StructType).Fields.List {
			if len(field.Names) > 0 && field.Names[0].Name == fieldName {
				return field.Doc.Text()
			}
		}
	}
	return ""
}

// stringConstants returns the values that a string type's constants have, as TypeScript.
func (s *goSources) stringConstants(t reflect.Type) []string {
	var values []string
	for _, declaration := range s.declarations(t) {
		if declaration.Tok != token.CONST {
			continue
		}
		for _, spec := range declaration.Specs {
			constant := spec.(*ast.ValueSpec)
			if typeName, isNamed := constant.Type.(*ast.Ident); isNamed && typeName.Name == t.Name() {
				values = append(values, strings.ReplaceAll(constant.Values[0].(*ast.BasicLit).Value, `"`, "'"))
			}
		}
	}
	return values
}
