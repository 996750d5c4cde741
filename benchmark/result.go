package benchmark

import (
	"slices"

	"github.com/turnout-router/turnout/llm"
)

// A Result is everything that a run measured. Its JSON form is a stored format,
// which docs/report-format.md describes: fields may be added, but never changed.
type Result struct {
	Setup Setup `json:"setup"`
	Data  Data  `json:"data"`
	// Routers has the local routers on all rows, then those that ask an LLM.
	Routers []*Measurement `json:"routers"`
	// Lead names the model that the ladders and the analyses are built on.
	Lead string `json:"lead"`
	// Comparisons sets every other router against the lead.
	Comparisons []Comparison `json:"comparisons"`
	Sweep       Frontier     `json:"sweep"`
	// Frontiers has one item for each LLM that answered with the shortlist.
	Frontiers   []Frontier    `json:"frontiers,omitempty"`
	Rungs       []Rung        `json:"rungs"`
	Rules       []RuleRecord  `json:"rules,omitempty"`
	Intents     []IntentScore `json:"intents"`
	Confusions  []Confusion   `json:"confusions,omitempty"`
	Reliability []Bin         `json:"reliability,omitempty"`
	Curves      *Curves       `json:"curves,omitempty"`
	Calls       []Calls       `json:"llm_calls,omitempty"`
	Verdict     Verdict       `json:"verdict"`
	Gate        *Gate         `json:"gate,omitempty"`
	Rows        []Row         `json:"rows"`
}

// Router returns the measurement of that name, or nil.
func (r *Result) Router(name string) *Measurement {
	return r.find(func(m *Measurement) bool { return m.Name == name })
}

func (r *Result) find(match func(*Measurement) bool) *Measurement {
	if at := slices.IndexFunc(r.Routers, match); at >= 0 {
		return r.Routers[at]
	}
	return nil
}

// Rates turn time and tokens into money.
type Rates struct {
	// CPUHour is in US dollars for an hour of one core.
	CPUHour float64   `json:"cpu_hour"`
	Price   llm.Price `json:"price"`
	// PriceAssumed says that the user named no price.
	PriceAssumed bool `json:"price_assumed"`
	// Volume is the number of requests in a month.
	Volume int `json:"volume"`
}

// Setup says where and how the figures were taken.
type Setup struct {
	Rates
	// Date is the day of the run, as 2006-01-02.
	Date    string `json:"date"`
	CPU     string `json:"cpu"`
	Threads int    `json:"threads"`
	Seed    uint64 `json:"seed"`
	// Goal is the precision that the lead model was trained for.
	Goal float64 `json:"goal"`
}

// Data describes the rows.
type Data struct {
	TrainFiles []string `json:"train_files"`
	// TestFile is empty when the test rows were split off the training files.
	TestFile   string `json:"test_file,omitempty"`
	TrainRows  int    `json:"train_rows"`
	Intents    int    `json:"intents"`
	OutOfScope int    `json:"out_of_scope"`
	MultiLabel bool   `json:"multi_label"`
	// SampleRows is the size of the random sample that LLMs were asked about.
	SampleRows int `json:"sample_rows,omitempty"`
	// Overlap counts the test rows that repeat a training row, and FreshAccuracy is the lead's on the others.
	Overlap       int     `json:"overlap"`
	FreshAccuracy *Figure `json:"fresh_accuracy,omitempty"`
	// Unknown lists the test intents that training never saw.
	Unknown []string `json:"unknown_intents,omitempty"`
}

// A Row is a test request. With no intents it is out of scope.
type Row struct {
	Text    string   `json:"text"`
	Intents []string `json:"intents,omitempty"`
}

// A Kind is a way of routing.
type Kind string

// The local kinds, the three ways to ask an LLM alone, and the ladder.
const (
	Rules     Kind = "rules"
	Centroid  Kind = "centroid"
	Logistic  Kind = "logistic"
	Model     Kind = "model"
	Tuned     Kind = "tuned"
	Plain     Kind = "plain"
	Shortlist Kind = "shortlist"
	Tools     Kind = "tools"
	Ladder    Kind = "ladder"
)

// Prompts lists the ways to ask an LLM alone.
var Prompts = []Kind{Plain, Shortlist, Tools}

// Local reports whether routers of this kind ask no LLM.
func (k Kind) Local() bool { return k != Ladder && !slices.Contains(Prompts, k) }

// A Measurement is one router's record.
type Measurement struct {
	// Name is unique in a Result.
	Name     string `json:"name"`
	Kind     Kind   `json:"kind"`
	Embedder string `json:"embedder,omitempty"`
	// Remote says that a service embeds, whose compute is not in Cost.
	Remote bool `json:"remote,omitempty"`
	// Tuned says that the encoder was fine-tuned. Training keeps the frozen one where tuning does not help.
	Tuned     bool    `json:"tuned,omitempty"`
	Head      string  `json:"head,omitempty"`
	LLM       string  `json:"llm,omitempty"`
	Threshold float64 `json:"threshold"`
	// Quality is nil for a router that decided no row.
	Quality *Quality `json:"quality"`
	// Sampled is a local router's quality on the rows that LLMs were asked about, if those were not all.
	Sampled *Quality `json:"sampled,omitempty"`
	Latency *Latency `json:"latency"`
	Cost    *Cost    `json:"cost"`
	Slices  *Slices  `json:"slices,omitempty"`
	// LLMShare is the share of requests that reach the LLM.
	LLMShare *Figure `json:"llm_share,omitempty"`
	// Unmeasured counts the sampled rows that were left out, and Stop says why.
	Unmeasured int       `json:"unmeasured,omitempty"`
	Stop       Stop      `json:"stop,omitempty"`
	Decisions  []Outcome `json:"decisions,omitempty"`
}
