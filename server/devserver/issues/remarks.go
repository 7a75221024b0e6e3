package issues

// remarks are the templates of comments: for a thread's first half, for its second, and for closing the issue.
type remarks struct{ early, later, last []string }

// generalRemarks is for an issue that a user wrote, whose subject is unknown.
var generalRemarks = remarks{later: []string{
	"{member}, could you take a look at this one?", "Adding this to the agenda for the next planning meeting.",
	"Is there a date that this is needed by?", "I can pick this up once my current review is done.",
}}

// remarksByKind has the remarks for each kind's label.
var remarksByKind = map[string]remarks{
	"bug": {
		early: []string{
			"Reproduced {when}. It took me {few} tries.",
			"Same here: {area} {symptom}, and so far only {when}.",
			"{reporter} ran into this today as well. I have asked for the exact steps.",
			"I cannot get {area} to do this locally. {member}, which build were you on?",
			"Support has linked {few} more tickets about {area} to this one.",
			"Does it ever happen other than {when}? That would narrow it down a lot.",
			"The error rate of {area} has a small step in it, starting about {few} days ago.",
			"I have a recording where it {symptom} twice in a row. Sending it to {member}.",
			"We had something like this in {area} last year, and it was {cause}.",
		},
		later: []string{
			"I added logging to {area}, and everything points to {cause}.",
			"There is a failing test now. It runs {area} {when} and fails every time.",
			"Draft fix is up. {member}, you know {area} best, could you review?",
			"The obvious patch hides it, but {area} still {symptom} about one time in {few}.",
			"If it is {cause}, there are {few} other places with the same pattern.",
			"Staging has run the patch for {few} hours with no repeat {when}.",
			"Do we backport this? Some accounts are pinned to {version}.",
			"I have given support a workaround for {area} to use in the meantime.",
		},
		last: []string{
			"Fixed. It was {cause}, and there is a regression test now.",
			"Checked {when} after the release: {area} behaves. Closing.",
			"No report that {area} {symptom} for {few} weeks, so I am closing this.",
			"This went away when {member} reworked {area}. I kept the test.",
			"The fix for {area} is out, and support has told the {few} affected accounts.",
		},
	},
	"feature": {
		early: []string{
			"{reporter} brought this up again on a call. They use {area} every day.",
			"If {area} could {wish}, we could retire {few} saved replies in support.",
			"What should this do {when}? That is the case I would worry about.",
			"Would this be for every plan, or only the larger ones?",
			"I would keep the first version small: {wish}, with no settings.",
			"{member} sketched something like this for {area} a while ago. Is it still around?",
			"I spoke to {few} customers about {area}, and most named this first.",
			"I am not convinced yet. {member}, do we know how many people use {area} at all?",
		},
		later: []string{
			"The design note is ready. The open question is how {area} behaves {when}.",
			"On my branch, {area} can {wish}. It still needs tests.",
			"I split this into {few} pull requests so that they are easier to review.",
			"Tried the preview {when}. It works, but the wording needs another pass.",
			"This needs a migration for {area}, so it should not go out on a Friday.",
			"{member}, could you write the changelog entry for {area}?",
			"We should count how often it is used from the first day.",
		},
		last: []string{
			"Shipped: {area} can now {wish}.",
			"It is on for everyone after {few} days behind the flag.",
			"Closing for now. We would rather simplify {area} before adding to it.",
			"Released, and {member} has updated the guide to {area}.",
		},
	},
	"performance": {
		early: []string{
			"I measured {few} runs {when}. The median is fine, and the tail is not.",
			"The flame graph of {area} has one wide bar, and it is {waste}.",
			"{reporter} says that {area} gets worse through the day.",
			"Do we have a benchmark for {area}? I could not find one.",
			"It is hard to see with small accounts. {member}, can I borrow your large fixture?",
			"The {few} largest accounts make up nearly all of the slow traces.",
			"Was {area} ever quick {when}, or did we only start measuring?",
		},
		later: []string{
			"Getting rid of {waste} saves about a third on my machine.",
			"The benchmark for {area} is in CI now, so it cannot slip unnoticed.",
			"A cache would help, but I would rather deal with {waste} itself.",
			"Memory is flat over {few} hours with the patch. Latency is next.",
			"{member}, could you run my branch {when} and compare?",
			"What remains is spread thinly over {area}, with no single hot spot.",
		},
		last: []string{
			"{area} is back inside its budget. The cost was {waste}.",
			"About {few} times faster {when}. Closing.",
			"The graphs for {area} have been flat for {few} days, and there is an alert now.",
		},
	},
	"chore": {
		early: []string{
			"I listed what this touches in {area}: {few} files, most of them small.",
			"Happy to pair on this with anyone who wants to learn {area}.",
			"Can it wait until {member} has landed the open work on {area}?",
			"We have meant to {chore} {area} for {few} months. Let us book a day for it.",
			"Does any other team depend on the insides of {area}?",
			"This cost me another afternoon in {area} this week.",
		},
		later: []string{
			"The first part is merged, with {few} files to go.",
			"This turned up {cause} in {area}. I will file that separately.",
			"Rebased on the latest changes to {area}. {member}, it is ready for another look.",
			"Please keep the renames in their own commit, so that the diff stays readable.",
			"CI has passed {few} times in a row on the branch.",
			"I left the oldest corner of {area} alone, since nothing tests it.",
		},
		last: []string{
			"Done, in {few} pull requests. {member} reviewed the changes to {area}.",
			"Merged, and {area} behaves as before.",
			"No longer needed, since that part of {area} was replaced.",
		},
	},
	"docs": {
		early: []string{
			"{reporter} asked about {area} again today.",
			"Searching the help centre for {area} finds only a release note.",
			"Please cover what happens {when}. That is the usual question.",
			"Is this for admins or for everyone? It changes how much we explain.",
			"{member} explained {area} well in a support thread. We could start from that.",
			"I found {few} pages that mention {area}, and they disagree.",
		},
		later: []string{
			"A first draft is up. {member}, could you check the facts about {area}?",
			"I followed the draft {when}, and step {few} is missing a detail.",
			"The screenshots of {area} are out of date, so I am retaking them.",
			"Could the limits of {area} go in a table near the top?",
			"The examples run in CI now.",
			"I cut the draft by half and moved the background to the end.",
		},
		last: []string{
			"The page on {area} is published, and support has the link.",
			"Merged with the corrections from {member}.",
			"This is covered by the new guide to {area}.",
		},
	},
}
