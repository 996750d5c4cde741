// Command typecheck reports code of this module that would not compile for other
// platforms. It generates no code and reads only the declarations of
// dependencies, so it takes seconds where a cold cross-build takes minutes.
//
// Usage, in the top folder of the checkout: typecheck OS/ARCH...
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"

	"golang.org/x/sync/errgroup"
)

func main() {
	// Nearly all that is allocated is syntax that lives briefly.
	debug.SetGCPercent(400)
	var targets errgroup.Group
	targets.SetLimit(2)
	for _, target := range os.Args[1:] {
		targets.Go(func() error {
			if err := check(target); err != nil {
				return fmt.Errorf("%s: %w", target, err)
			}
			fmt.Println("ok", target)
			return nil
		})
	}
	if err := targets.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A listed package is one object of `go list -json`.
type listed struct {
	Dir, ImportPath string
	GoFiles         []string
	ImportMap       map[string]string
	DepOnly         bool
}

type importer func(path string) *types.Package

func (find importer) Import(path string) (*types.Package, error) { return find(path), nil }

func check(target string) error {
	goos, goarch, _ := strings.Cut(target, "/")
	list := exec.Command("go", "list", "-deps", "-json=Dir,ImportPath,GoFiles,ImportMap,DepOnly", "./...")
	list.Env, list.Stderr = append(list.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0"), os.Stderr
	out, err := list.Output()
	if err != nil {
		return err
	}
	positions := token.NewFileSet()
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	// A package is listed after all that it imports.
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			return err
		}
		if p.ImportPath == "unsafe" {
			continue
		}
		files := make([]*ast.File, len(p.GoFiles))
		for i, name := range p.GoFiles {
			if files[i], err = parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution); err != nil {
				return err
			}
		}
		var faults []error
		config := types.Config{
			IgnoreFuncBodies: p.DepOnly,
			Sizes:            types.SizesFor("gc", goarch),
			Importer:         importer(func(path string) *types.Package { return checked[cmp.Or(p.ImportMap[path], path)] }),
			Error:            func(fault error) { faults = append(faults, fault) },
		}
		if checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil); err != nil {
			return errors.Join(faults...)
		}
	}
	return nil
}
