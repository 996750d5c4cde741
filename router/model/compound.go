package model

// The numbers by which a router finds compound requests. They are the same for
// every model, and an export carries them. docs/model-file.md gives the steps.
const (
	// MaxDepth cuts in a row give up to four requests.
	MaxDepth = 2
	// MinRunnerUp is the static score that a second intent needs before any cut is tried.
	MinRunnerUp = 0.1
	// MaxCuts bounds the work on a long text.
	MaxCuts = 4
	// MinSide bytes keep a bare "hi," or "thanks" from counting as a request.
	MinSide = 8
	// MaxConjunction is the length in bytes past which a word is no conjunction.
	MaxConjunction = 16

	// Stops end a clause where a space follows.
	Stops = ",;.?!"
	// WideStops need no space after them.
	WideStops = "，；。？！、،؛؟।\n"
)

// CutWeights is a linear model of a cut. Its inputs are the top static scores
// of the weaker side, the stronger side and the whole, and how much more
// familiar the sides are than the whole.
type CutWeights struct {
	Weaker   float64 `json:"weaker"`
	Stronger float64 `json:"stronger"`
	Whole    float64 `json:"whole"`
	Gain     float64 `json:"gain"`
	Bias     float64 `json:"bias"`
}

// These are logistic regressions that tell held-out training rows from joined
// pairs of them, pooled over six data sets. They must not be changed.
var (
	// Suspect is above zero for a cut that is worth the last rung's time.
	Suspect = CutWeights{Weaker: 8.8, Stronger: 5.7, Whole: -9.7, Gain: 2.2, Bias: -1.7}
	// Several gives the log odds that such a cut parts two requests.
	Several = CutWeights{Weaker: 7, Whole: -3.2, Gain: 13.4, Bias: -1.6}
)

// Score applies the weights.
func (w CutWeights) Score(whole, left, right, gain float64) float64 {
	return w.Weaker*min(left, right) + w.Stronger*max(left, right) + w.Whole*whole + w.Gain*gain + w.Bias
}
