package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/turnout-router/turnout/export"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/router/model"
)

func init() { commands = append(commands, exportCommand) }

func exportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "export MODEL --onnx DIR", Short: "Write the router for ONNX Runtime, with a model card and test vectors", Args: needs(1, 1),
		Example: "  turnout export model.turnout --onnx exported",
	}
	dir := cmd.Flags().String("onnx", "", "write to `DIR`: a new or empty folder, or an earlier export")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dir == "" {
			return usageErrorf("name the folder to write with --onnx DIR")
		}
		m, err := model.Read(args[0])
		if err != nil {
			return err
		}
		summary, err := export.ONNX(cmd.Context(), m, *dir)
		if err != nil {
			return err
		}
		if m.Embedder.Remote() && m.Embedding != nil {
			a.say("The graph takes each text's vector as input: its caller must ask %s", m.Embedder)
		}
		if a.json {
			return a.printJSON(summary)
		}
		_, err = fmt.Fprintf(a.stdout, "Wrote %s: %.1f MB, with %s and no training text\n",
			display.Line(*dir), float64(summary.Bytes)/1e6, display.Count(summary.TestVectors, "test vector"))
		return err
	}
	return cmd
}
