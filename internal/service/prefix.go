package service

import (
	"regexp"
	"strings"
)

const instruction = "Instruct: Classify the intent of the request\nQuery:"

// taskPrefixes are what the models were trained to see before a text to classify. No server adds them.
var taskPrefixes = []struct {
	name   *regexp.Regexp
	prefix string
}{
	{regexp.MustCompile(`nomic-embed-text`), "classification: "},
	{regexp.MustCompile(`embeddinggemma`), "task: classification | query: "},
	{regexp.MustCompile(`qwen3-embedding`), instruction},
	{regexp.MustCompile(`\be5-.*instruct`), instruction + " "},
	{regexp.MustCompile(`\be5-(small|base|large)`), "query: "},
}

func taskPrefix(name string) string {
	for _, task := range taskPrefixes {
		if task.name.MatchString(strings.ToLower(name)) {
			return task.prefix
		}
	}
	return ""
}
