package cli

import (
	"bufio"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/turnout-router/turnout/datasets"
)

func init() { commands = append(commands, convertCommand) }

func convertCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "convert DATA...", Short: "Print what was read, as text,label CSV", Args: needs(1, -1)}
	options := a.dataFlags(cmd.Flags())
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		set, err := a.readExamples(*options, paths...)
		if err != nil {
			return err
		}
		if !a.json {
			return datasets.Write(a.stdout, set.Examples)
		}
		out := bufio.NewWriter(a.stdout)
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		for _, e := range set.Examples {
			row := struct {
				Text  string `json:"text"`
				Label string `json:"label"`
				File  string `json:"file"`
				Line  int    `json:"line"`
			}{e.Text, datasets.Label(e.Intents), e.File, e.Line}
			if err := encoder.Encode(row); err != nil {
				return err
			}
		}
		return out.Flush()
	}
	return cmd
}
