package issues

// kind is a sort of issue, with the templates for its text. topic.fill knows the {slots}.
type kind struct {
	label string
	// percent is its share of all issues. The first kind takes what the others leave.
	percent                    int
	priorities                 []int
	extraLabels                []string
	titles, openings, closings []string
}

var kinds = []*kind{
	{
		label:       "bug",
		priorities:  []int{0, 1, 1, 2, 2, 2, 2, 3, 3, 4},
		extraLabels: []string{"regression", "customer", "needs-repro", "has-workaround"},
		titles:      []string{"{area} {symptom} {when}", "{area} {symptom} {when}", "{area} sometimes {symptom}", "{area} {symptom} since {version}", "{when}, {area} {symptom}"},
		openings: []string{
			"{reporter} noticed that it {symptom} {when}.",
			"{when}, it {symptom} about one time in {few}.",
			"We have {few} reports this week, and all of them happened {when}.",
			"This worked before {version}. It is easiest to reproduce {when}.",
			"{member} can make it happen {when}, but only in production.",
			"Seen twice on staging {when}, with nothing useful in the logs.",
		},
		closings: []string{
			"The likely cause is {cause}.", "{member} bisected it to {cause}.", "We have ruled out {cause}; a trace is attached.",
			"Start by looking for {cause}.", "It may be {cause}, so the fix needs a test.", "Trying again helps, which points to {cause}.",
		},
	},
	{
		label: "feature", percent: 27,
		priorities:  []int{0, 0, 1, 1, 2, 2, 3},
		extraLabels: []string{"customer", "needs-design", "roadmap", "quick-win"},
		titles:      []string{"{area}: {wish}", "{area}: {wish} ({stage})", "teach {area} to {wish}", "{area} should {wish}", "proposal: {area} could {wish}"},
		openings: []string{
			"{reporter} asked whether {area} could {wish}.",
			"We have had {few} requests for this since {version}, mostly from larger teams.",
			"People get around the limits of {area} by hand today, and make mistakes.",
			"This came up again in planning as the biggest gap in {area}.",
			"{member} has a prototype of {area} that can {wish}.",
		},
		closings: []string{
			"Ship it behind a flag and try it with {few} customers first.", "Keep today's behaviour as the default for existing accounts.",
			"{member} thinks it is about {few} days of work, tests included.", "We need a short design note before anybody starts on it.",
			"It is done when support can stop sending the workaround.", "Measure how often it is used before taking it any further.",
		},
	},
	{
		label: "performance", percent: 10,
		priorities:  []int{1, 2, 2, 3, 3, 4},
		extraLabels: []string{"regression", "customer", "needs-profile"},
		titles:      []string{"{area} is slow {when}", "{area} takes {few} seconds {when}", "get {area} under {ms} ms at p95", "{area} uses too much memory {when}", "profile {area} {when}"},
		openings: []string{
			"The slowest runs of {area} went from {ms} ms to {few} seconds in {version}.",
			"{reporter} measured {few} seconds {when}; the budget is {ms} ms.",
			"Time and memory both grow with the size of the account, most of all {when}.",
		},
		closings: []string{
			"The profile is dominated by {waste}.", "{member} suspects {waste}.",
			"Most of the cost comes from {waste}.", "Add a benchmark first, then deal with {waste}.",
		},
	},
	{
		label: "chore", percent: 11,
		priorities:  []int{0, 0, 1, 1, 2},
		extraLabels: []string{"tech-debt", "good-first-issue", "cleanup"},
		titles:      []string{"{chore} {area}"},
		openings: []string{
			"We agreed in the last retrospective to {chore} {area}.",
			"This was put off to get {version} out, and {area} has grown since.",
			"Changes to {area} take {few} days to land, largely because of this.",
		},
		closings: []string{
			"Nothing should change for users, so small pull requests are fine.", "{member} knows the history and has offered to review.",
			"Best done just after a release, while the branch is quiet.", "There are {few} places to touch; the first is the hardest.",
		},
	},
	{
		label: "docs", percent: 5,
		priorities:  []int{0, 0, 1, 1, 2},
		extraLabels: []string{"good-first-issue", "customer"},
		titles:      []string{"document how {area} behaves {when}", "update the guide to {area} for {version}", "write a troubleshooting page for {area}"},
		openings: []string{
			"{reporter} could not find out what {area} does {when}.",
			"The page on {area} predates {version}, and its examples no longer work.",
		},
		closings: []string{
			"One worked example and a list of the limits would be enough.", "{member} has notes that could be turned into a first draft.",
			"Support has answered the same question {few} times this month.",
		},
	},
}

var phrases = map[string][]string{
	"reporter": {"a customer", "support", "a beta tester", "the on-call engineer", "a new teammate", "a trial user", "our largest account"},
	"stage":    {"beta", "first pass", "phase 2", "opt-in", "behind a flag", "spike"},
	"cause": {
		"a stale cache entry", "a race between two requests", "a missing null check", "an off-by-one in the paging code",
		"a retry that is not idempotent", "last week's dependency update", "a flag that was only half rolled out",
		"an error that is caught and dropped", "a timeout that is set too low", "a default that changed",
	},
	"waste": {
		"one query for every item", "parsing the same data twice", "a lock held across a network call",
		"a cache that never gets a hit", "copying the whole list on each change", "logging inside the inner loop",
	},
	"chore": {
		"remove the old feature flags from", "add integration tests for", "fix the flaky tests of", "update the dependencies of",
		"add error metrics to", "delete dead code in", "tighten the types in", "review the error messages of", "add tracing to",
	},
}
