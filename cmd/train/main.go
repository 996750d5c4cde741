// Command train is `turnout train` alone.
package main

import (
	"os"

	"github.com/turnout-router/turnout/internal/cli"
)

func main() { os.Exit(cli.Main(append([]string{"train"}, os.Args[1:]...))) }
