// Command turnout trains, measures, serves and exports intent routers.
package main

import (
	"os"

	"github.com/turnout-router/turnout/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
