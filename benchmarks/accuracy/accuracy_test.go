package accuracy

import (
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/internal/testenv"
	"github.com/turnout-router/turnout/router"
)

func TestDefaults(t *testing.T) {
	for _, c := range []struct {
		name, encoder   string
		accuracy, auroc float64
	}{
		{"banking77/train", english, 93.8, 0},
		{"banking77/train_10", english, 87.0, 0},
		{"clinc150/train", english, 96.0, 98.0},
		{"clinc150/train_10", english, 90.7, 96.0},
		{"hint3-sofmattress/train", english, 78, 89},
		{"hint3-curekart/train", english, 86, 89},
		{"ru-chatbot/train", multilingual, 84.5, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			testenv.Model(t, c.encoder)
			s, summary := evaluate(t, c.name)
			if summary.Embedder != c.encoder {
				t.Errorf("the encoder is %s", summary.Embedder)
			}
			atLeast(t, "accuracy", s.accuracy, c.accuracy)
			atLeast(t, "AUROC", s.auroc, c.auroc)
			if s.split > 2 {
				t.Errorf("%.1f%% of single requests were split", s.split)
			}
			t.Run("without static", func(t *testing.T) {
				slow(t)
				without, _ := evaluate(t, c.name, "--rungs", "embedding")
				atLeast(t, "accuracy", s.accuracy, without.accuracy-0.3)
			})
		})
	}
}

func TestLinearHeads(t *testing.T) {
	for _, c := range []struct {
		name, head string
		accuracy   float64
	}{
		{"banking77/train", "logistic", 92.7},
		{"banking77/train_10", "logistic", 85.8},
		{"banking77/train", "centroid", 84.5},
		{"banking77/train_10", "centroid", 81},
	} {
		s, _ := evaluate(t, c.name, "--head", c.head, "--rungs", "embedding")
		atLeast(t, c.head+" on "+c.name, s.accuracy, c.accuracy)
	}
}

func TestLargerEncoder(t *testing.T) {
	slow(t)
	const mpnet = "sentence-transformers/all-mpnet-base-v2"
	testenv.Model(t, mpnet)
	s, _ := evaluate(t, "banking77/train_10", "--embedder", mpnet)
	atLeast(t, "accuracy", s.accuracy, 88.2)
}

func TestMultiLabel(t *testing.T) {
	model, _ := train(t, "nlupp-banking/train")
	test := read(t, "nlupp-banking/test")
	decisions := route(t, model, test, "--explain")
	var best, at float64
	for threshold := 0.0; threshold < 1; threshold += 0.05 {
		var hits, sizes float64
		for i, d := range decisions {
			step, _ := d.Trace.At(threshold)
			sizes += float64(len(step.Intents) + len(test[i].Intents))
			for _, intent := range step.Intents {
				if slices.Contains(test[i].Intents, intent) {
					hits++
				}
			}
		}
		if f1 := 200 * hits / sizes; f1 > best {
			best, at = f1, threshold
		}
	}
	s := score(decisions, test)
	t.Logf("micro-F1 %.1f at threshold %.2f; as trained, precision %.1f at coverage %.1f", best, at, s.precision, s.coverage)
	atLeast(t, "micro-F1", best, 88)
}

func TestCompoundRequests(t *testing.T) {
	for _, c := range []struct {
		name        string
		whole, safe float64
	}{
		{"banking77/train", 70, 85},
		{"clinc150/train", 70, 85},
		{"banking77/train_10", 0, 85},
		{"clinc150/train_10", 0, 85},
	} {
		model, _ := train(t, c.name)
		rows := slices.DeleteFunc(read(t, path.Dir(c.name)+"/test"), func(e datasets.Example) bool { return len(e.Intents) == 0 })
		random, joiners := rand.New(rand.NewPCG(1, 2)), []string{" and ", " and also ", ", ", ". "}
		var joined []datasets.Example
		for len(joined) < 1000 {
			if a, b := rows[random.IntN(len(rows))], rows[random.IntN(len(rows))]; a.Intents[0] != b.Intents[0] {
				intents := slices.Sorted(slices.Values(slices.Concat(a.Intents, b.Intents)))
				joined = append(joined, datasets.Example{Text: a.Text + joiners[len(joined)%len(joiners)] + b.Text, Intents: intents})
			}
		}
		var right, abstained, half float64
		for i, d := range route(t, model, joined) {
			switch {
			case whole(d, joined[i]):
				right += 0.1
			case d.Status != router.Routed:
				abstained += 0.1
			case len(d.Intents) == 1:
				half += 0.1
			}
		}
		t.Logf("%s: %.1f%% whole, %.1f%% abstained, %.1f%% answered with one intent", c.name, right, abstained, half)
		atLeast(t, c.name+", whole", right, c.whole)
		atLeast(t, c.name+", whole or abstained", right+abstained, c.safe)
	}
}

func TestTuning(t *testing.T) {
	slow(t)
	for name, floor := range map[string]float64{"banking77/train_10": 88, "clinc150/train_10": 92.5, "hint3-sofmattress/train": 79, "hint3-curekart/train": 0} {
		t.Run(name, func(t *testing.T) {
			frozen, _ := evaluate(t, name)
			tuned, summary := evaluate(t, name, "--tune")
			t.Logf("%+v", *summary.Tuning)
			atLeast(t, "accuracy", tuned.accuracy, floor)
			atLeast(t, "AUROC", tuned.auroc, frozen.auroc-1)
		})
	}
}
