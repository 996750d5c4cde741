package service

import (
	"slices"
	"strconv"

	"github.com/turnout-router/turnout/llm"
)

// ShowSchema returns the messages with the schema written into the first, for a server that will not enforce it.
func ShowSchema(req llm.Request) []llm.Message {
	messages := slices.Clone(req.Messages)
	if len(messages) > 0 {
		messages[0].Content += "\nReply only with JSON that fits this schema: " + string(req.Schema)
	}
	return messages
}

// CallID names the i-th tool call of a reply to req, for a server that gives no names. It is unique in the conversation.
func CallID(req llm.Request, i int) string {
	return "call_" + strconv.Itoa(len(req.Messages)) + "_" + strconv.Itoa(i)
}
