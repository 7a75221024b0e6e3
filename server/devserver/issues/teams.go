package issues

import (
	"slices"
	"strings"

	"github.com/tabstep/tabstep/server/devserver/pg"
)

// team owns some areas of the product.
type team struct {
	name    string
	members []string
	// conditions make sense after any symptom of the team's areas.
	conditions []string
	areas      []area
}

// area is one part of the product. Symptoms follow its name as a verb phrase; wishes follow "should".
type area struct {
	name, label      string
	symptoms, wishes []string
}

// teamOf returns an issue's team. A user may have written an unknown team into the row, and then it returns the first
// team.
func teamOf(issue pg.Row) *team {
	return teams[max(0, slices.IndexFunc(teams, func(t *team) bool { return t.name == issue[colTeam].Text }))]
}

func splitList(items string) []string { return strings.Split(items, "|") }

var teams = []*team{
	{"web", splitList("heron|otter|wren|lynx|puffin"),
		splitList("in Safari|in Firefox|on narrow screens|at 200% zoom|after using the back button|with two tabs open|in right-to-left layouts|after a long idle"),
		[]area{
			{"the date picker", "forms", splitList("opens off screen|selects the previous day|traps keyboard focus"), splitList("accept typed dates like \"next Friday\"|start the week on the locale's first day")},
			{"the command palette", "navigation", splitList("swallows the first keystroke|lists archived projects|closes while typing"), splitList("remember recent commands|show each action's shortcut")},
			{"the sidebar", "layout", splitList("forgets collapsed sections|overlaps the content|flickers on hover"), splitList("support pinned projects|allow reordering by drag and drop")},
			{"the board view", "boards", splitList("drops cards in the wrong column|jumps to the top|shows stale counts"), splitList("group cards into swimlanes|warn when a column is over its limit")},
		}},
	{"mobile", splitList("swift|gecko|marten|kestrel|ibis"),
		splitList("on Android tablets|on older iPhones|after rotating the screen|in low power mode|on a weak connection|after an app update|with large system fonts|on a cold start"),
		[]area{
			{"the photo uploader", "uploads", splitList("stalls at 99%|turns pictures sideways|sends the same file twice"), splitList("resume interrupted uploads|strip location data from photos")},
			{"the inbox screen", "inbox", splitList("shows a wrong unread count|crashes on pull to refresh|loses its scroll position"), splitList("snooze items with a swipe|filter by mentions")},
			{"offline mode", "offline", splitList("discards unsent comments|never notices the network is back|shows an empty list"), splitList("show which edits are still unsent|download starred projects ahead of time")},
			{"the home screen widget", "widgets", splitList("stays blank|opens the wrong project|lags a day behind"), splitList("offer a compact size|follow the system's dark theme")},
		}},
	{"api", splitList("badger|osprey|tapir|finch|stoat"),
		splitList("under heavy load|for empty projects|with non-ASCII names|during a deploy|for very large payloads|behind a proxy|with an older SDK|on concurrent requests"),
		[]area{
			{"webhook delivery", "webhooks", splitList("sends events out of order|gives up after one attempt|omits the signature header"), splitList("replay failed events on demand|filter events by project")},
			{"the rate limiter", "limits", splitList("rejects the first request|reports the wrong reset time|counts retries twice"), splitList("allow short bursts|keep a separate quota for each token")},
			{"the bulk endpoint", "rest", splitList("returns 500 instead of 422|applies half of a batch|ignores the idempotency key"), splitList("offer a dry run|report errors item by item")},
			{"the GraphQL gateway", "graphql", splitList("returns a null cursor|leaks internal error text|drops nested fields"), splitList("support persisted queries|report each query's cost")},
		}},
	{"billing", splitList("magpie|beaver|plover|ermine|crane"),
		splitList("for annual plans|after a downgrade|on the last day of the month|for accounts billed in yen|when a coupon applies|after a trial ends|for resellers|after a refund"),
		[]area{
			{"the invoice generator", "invoices", splitList("rounds tax the wrong way|skips a number|prints the old address"), splitList("include purchase order numbers|send copies to a finance contact")},
			{"checkout", "payments", splitList("charges the card twice|rejects valid postcodes|hangs after the bank's check"), splitList("accept bank transfers|show tax before the last step")},
			{"the seat counter", "plans", splitList("includes deactivated users|goes negative|charges for guests"), splitList("preview the cost of new seats|let admins set a ceiling")},
			{"the renewal reminder", "renewals", splitList("quotes last year's price|goes to former admins|arrives a week late"), splitList("warn about expiring cards|link straight to the invoice")},
		}},
	{"search", splitList("falcon|mole|raven|dingo|avocet"),
		splitList("for quoted phrases|in Japanese text|after a project is renamed|for one-letter terms|in large workspaces|during a reindex|for guest accounts|with accented words"),
		[]area{
			{"autocomplete", "suggestions", splitList("suggests deleted items|repeats the same entry|replaces what was typed"), splitList("tolerate small typos|put teammates first")},
			{"the indexer", "indexing", splitList("misses new comments|falls hours behind|skips attachments"), splitList("read text inside PDFs|rebuild one project at a time")},
			{"result ranking", "relevance", splitList("buries exact matches|favours closed items|changes on every refresh"), splitList("boost recently viewed items|explain why an item matched")},
			{"the filter builder", "filters", splitList("drops the last condition|mixes up AND and OR|produces a broken link"), splitList("support relative dates|share saved filters with a team")},
		}},
	{"identity", splitList("owl|pangolin|egret|vole|shrike"),
		splitList("for invited users|after an email change|on custom domains|with several workspaces|after a password reset|in private windows|when clocks disagree|for suspended accounts"),
		[]area{
			{"single sign-on", "sso", splitList("loops back to the login page|creates a duplicate account|loses the return address"), splitList("map groups to roles|warn before a certificate expires")},
			{"two-factor setup", "security", splitList("rejects valid codes|shows an expired QR code|skips the recovery step"), splitList("support passkeys|let admins require it")},
			{"the role editor", "permissions", splitList("saves the wrong role|hides inherited access|removes the last owner"), splitList("allow custom roles|grant access that expires")},
			{"the audit log", "audit", splitList("records the wrong actor|misses failed logins|lists events twice"), splitList("stream events to a bucket|filter by IP address")},
		}},
	{"infra", splitList("bison|tern|walrus|condor|newt"),
		splitList("in the EU region|after a failover|when a disk is nearly full|on ARM machines|during the nightly peak|after a node restart|on staging|when DNS is slow"),
		[]area{
			{"the deploy pipeline", "deploys", splitList("ships a stale image|skips the health check|leaves old pods running"), splitList("roll back when errors rise|pause between regions")},
			{"the backup job", "backups", splitList("exits without an error|overlaps its previous run|writes empty archives"), splitList("test a restore every week|keep a copy in a second region")},
			{"the job queue", "queues", splitList("runs a task twice|starves low priorities|loses delayed tasks"), splitList("set failing tasks aside|scale workers with the backlog")},
			{"the alert router", "on-call", splitList("pages the wrong rotation|never resolves an alert|ignores silences"), splitList("group related alerts|attach the runbook to each page")},
		}},
	{"data", splitList("ibex|lark|narwhal|quail|jackal"),
		splitList("across a daylight saving change|for archived projects|with custom fields|above 50,000 rows|at the turn of the year|when a column is empty|for merged teams|in non-UTC workspaces"),
		[]area{
			{"CSV export", "exports", splitList("shifts columns to the left|cuts off the last page|mangles line breaks"), splitList("run on a schedule|keep the view's column order")},
			{"the burndown chart", "reports", splitList("counts reopened work twice|starts a day early|draws below zero"), splitList("mark changes of scope|leave out weekends")},
			{"the import wizard", "imports", splitList("loses due dates|duplicates labels|reports success too early"), splitList("preview the first rows|undo a whole import")},
			{"the weekly digest", "email", splitList("covers the wrong week|arrives with no content|links to missing pages"), splitList("let readers choose the day|highlight overdue work")},
		}},
}
