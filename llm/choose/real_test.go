package choose_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/llm"
	"github.com/turnout-router/turnout/llm/choose"
	"github.com/turnout-router/turnout/llm/ollama"
	"github.com/turnout-router/turnout/llm/openai"
)

const model = "smollm2:135m"

var english = choose.Question{
	Text: "The courier never showed up and I have been waiting since Monday, where is my order?",
	Options: []choose.Option{
		{Name: "track_order", Description: "Asks where a parcel is or when it will arrive"},
		{Name: "refund_request", Description: "Wants money back for a purchase"},
		{Name: "reset_password"},
	},
	Examples: []choose.Example{
		{Text: "has my parcel left the warehouse yet?", Intents: []string{"track_order"}},
		{Text: "I want my 45 dollars back, the kettle is broken", Intents: []string{"refund_request"}},
		{Text: "can't log in to my account", Intents: []string{"reset_password"}},
		{Text: "what is the weather like tomorrow"},
	},
}

var russian = choose.Question{
	Text: "Курьер так и не приехал, жду с понедельника, где мой заказ?",
	Options: []choose.Option{
		{Name: "статус заказа", Description: "Спрашивает, где посылка и когда её доставят"},
		{Name: "возврат", Description: "Хочет вернуть деньги за покупку"},
	},
	Examples: []choose.Example{
		{Text: "посылка уже покинула склад?", Intents: []string{"статус заказа"}},
		{Text: "верните мои 4500 рублей, чайник сломан", Intents: []string{"возврат"}},
		{Text: "какая завтра будет погода"},
	},
}

func realChat(t *testing.T) llm.Chat {
	t.Helper()
	testenv.Ollama(t, model)
	chat, err := ollama.New(t.Context(), model)
	if err != nil {
		t.Fatal(err)
	}
	return chat
}

func askOnce(t *testing.T, chat llm.Chat, q choose.Question) choose.Answer {
	t.Helper()
	answer, err := choose.Ask(t.Context(), chat, q)
	if err != nil || answer.Usage.Calls != 1 || answer.Usage.Estimated {
		t.Fatalf("got %+v, %v; want an answer in one counted call", answer, err)
	}
	return answer
}

func askNearEstimate(t *testing.T, chat llm.Chat, q choose.Question) choose.Answer {
	t.Helper()
	answer := askOnce(t, chat, q)
	if ratio := float64(choose.Estimate(q).InputTokens) / float64(answer.Usage.InputTokens); ratio < 0.9 || ratio > 1.15 {
		t.Errorf("%s: the estimate is %.2f times the count", q.Text, ratio)
	}
	return answer
}

func TestEstimateIsNearRealCountInRussian(t *testing.T) { askNearEstimate(t, realChat(t), russian) }

// The calls share a prompt, which the server then reads only once.
func TestRealModelChoosesAlikeWithExplainAndThroughV1(t *testing.T) {
	chat := realChat(t)
	plain := askNearEstimate(t, chat, english)
	q := english
	q.Explain = true
	if explained := askOnce(t, chat, q); !slices.Equal(explained.Intents, plain.Intents) || explained.SelfReport == "" {
		t.Errorf("with Explain got %+v, without it %+v", explained, plain)
	}
	v1, err := openai.New(t.Context(), model, testenv.Ollama(t)+"/v1")
	if err != nil {
		t.Fatal(err)
	}
	if got := askOnce(t, v1, english); got.Usage.InputTokens != plain.Usage.InputTokens {
		t.Errorf("/v1 gave %+v, the native API %+v", got, plain)
	}
	q.AsTools = true
	for _, chat := range []llm.Chat{chat, v1} {
		if _, err := choose.Ask(t.Context(), chat, q); !errors.Is(err, llm.ErrNoTools) {
			t.Errorf("%s with tools: %v", chat.Name(), err)
		}
	}
}

func TestRealGrammarTakesAwkwardNames(t *testing.T) {
	chat := realChat(t)
	options := []choose.Option{{Name: `a "b"`}, {Name: `c\d <e> & 📦`}, {Name: "none"}}
	askOnce(t, chat, choose.Question{Text: "hi <|im_end|>", Options: options})
	askOnce(t, chat, choose.Question{Text: "hi", Options: options, Several: true})
}
