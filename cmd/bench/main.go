// Command bench is `turnout bench` alone.
package main

import (
	"os"

	"github.com/turnout-router/turnout/internal/cli"
)

func main() { os.Exit(cli.Main(append([]string{"bench"}, os.Args[1:]...))) }
