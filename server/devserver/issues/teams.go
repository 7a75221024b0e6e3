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

// teamOf returns an issue's team. A user may have written a team of their own, which then stands for the first.
func teamOf(issue pg.Row) *team {
	return teams[max(0, slices.IndexFunc(teams, func(t *team) bool { return t.name == issue[colTeam].Text }))]
}

func list(items string) []string { return strings.Split(items, "|") }

var teams = []*team{
	{"web", list("heron|otter|wren|lynx|puffin"),
		list("in Safari|in Firefox|on narrow screens|at 200% zoom|after using the back button|with two tabs open|in right-to-left layouts|after a long idle"),
		[]area{
			{"the date picker", "forms", list("opens off screen|selects the previous day|traps keyboard focus"), list("accept typed dates like \"next Friday\"|start the week on the locale's first day")},
			{"the command palette", "navigation", list("swallows the first keystroke|lists archived projects|closes while typing"), list("remember recent commands|show each action's shortcut")},
			{"the sidebar", "layout", list("forgets collapsed sections|overlaps the content|flickers on hover"), list("support pinned projects|allow reordering by drag and drop")},
			{"the board view", "boards", list("drops cards in the wrong column|jumps to the top|shows stale counts"), list("group cards into swimlanes|warn when a column is over its limit")},
		}},
	{"mobile", list("swift|gecko|marten|kestrel|ibis"),
		list("on Android tablets|on older iPhones|after rotating the screen|in low power mode|on a weak connection|after an app update|with large system fonts|on a cold start"),
		[]area{
			{"the photo uploader", "uploads", list("stalls at 99%|turns pictures sideways|sends the same file twice"), list("resume interrupted uploads|strip location data from photos")},
			{"the inbox screen", "inbox", list("shows a wrong unread count|crashes on pull to refresh|loses its scroll position"), list("snooze items with a swipe|filter by mentions")},
			{"offline mode", "offline", list("discards unsent comments|never notices the network is back|shows an empty list"), list("show which edits are still unsent|download starred projects ahead of time")},
			{"the home screen widget", "widgets", list("stays blank|opens the wrong project|lags a day behind"), list("offer a compact size|follow the system's dark theme")},
		}},
	{"api", list("badger|osprey|tapir|finch|stoat"),
		list("under heavy load|for empty projects|with non-ASCII names|during a deploy|for very large payloads|behind a proxy|with an older SDK|on concurrent requests"),
		[]area{
			{"webhook delivery", "webhooks", list("sends events out of order|gives up after one attempt|omits the signature header"), list("replay failed events on demand|filter events by project")},
			{"the rate limiter", "limits", list("rejects the first request|reports the wrong reset time|counts retries twice"), list("allow short bursts|keep a separate quota for each token")},
			{"the bulk endpoint", "rest", list("returns 500 instead of 422|applies half of a batch|ignores the idempotency key"), list("offer a dry run|report errors item by item")},
			{"the GraphQL gateway", "graphql", list("returns a null cursor|leaks internal error text|drops nested fields"), list("support persisted queries|report each query's cost")},
		}},
	{"billing", list("magpie|beaver|plover|ermine|crane"),
		list("for annual plans|after a downgrade|on the last day of the month|for accounts billed in yen|when a coupon applies|after a trial ends|for resellers|after a refund"),
		[]area{
			{"the invoice generator", "invoices", list("rounds tax the wrong way|skips a number|prints the old address"), list("include purchase order numbers|send copies to a finance contact")},
			{"checkout", "payments", list("charges the card twice|rejects valid postcodes|hangs after the bank's check"), list("accept bank transfers|show tax before the last step")},
			{"the seat counter", "plans", list("includes deactivated users|goes negative|charges for guests"), list("preview the cost of new seats|let admins set a ceiling")},
			{"the renewal reminder", "renewals", list("quotes last year's price|goes to former admins|arrives a week late"), list("warn about expiring cards|link straight to the invoice")},
		}},
	{"search", list("falcon|mole|raven|dingo|avocet"),
		list("for quoted phrases|in Japanese text|after a project is renamed|for one-letter terms|in large workspaces|during a reindex|for guest accounts|with accented words"),
		[]area{
			{"autocomplete", "suggestions", list("suggests deleted items|repeats the same entry|replaces what was typed"), list("tolerate small typos|put teammates first")},
			{"the indexer", "indexing", list("misses new comments|falls hours behind|skips attachments"), list("read text inside PDFs|rebuild one project at a time")},
			{"result ranking", "relevance", list("buries exact matches|favours closed items|changes on every refresh"), list("boost recently viewed items|explain why an item matched")},
			{"the filter builder", "filters", list("drops the last condition|mixes up AND and OR|produces a broken link"), list("support relative dates|share saved filters with a team")},
		}},
	{"identity", list("owl|pangolin|egret|vole|shrike"),
		list("for invited users|after an email change|on custom domains|with several workspaces|after a password reset|in private windows|when clocks disagree|for suspended accounts"),
		[]area{
			{"single sign-on", "sso", list("loops back to the login page|creates a duplicate account|loses the return address"), list("map groups to roles|warn before a certificate expires")},
			{"two-factor setup", "security", list("rejects valid codes|shows an expired QR code|skips the recovery step"), list("support passkeys|let admins require it")},
			{"the role editor", "permissions", list("saves the wrong role|hides inherited access|removes the last owner"), list("allow custom roles|grant access that expires")},
			{"the audit log", "audit", list("records the wrong actor|misses failed logins|lists events twice"), list("stream events to a bucket|filter by IP address")},
		}},
	{"infra", list("bison|tern|walrus|condor|newt"),
		list("in the EU region|after a failover|when a disk is nearly full|on ARM machines|during the nightly peak|after a node restart|on staging|when DNS is slow"),
		[]area{
			{"the deploy pipeline", "deploys", list("ships a stale image|skips the health check|leaves old pods running"), list("roll back when errors rise|pause between regions")},
			{"the backup job", "backups", list("exits without an error|overlaps its previous run|writes empty archives"), list("test a restore every week|keep a copy in a second region")},
			{"the job queue", "queues", list("runs a task twice|starves low priorities|loses delayed tasks"), list("set failing tasks aside|scale workers with the backlog")},
			{"the alert router", "on-call", list("pages the wrong rotation|never resolves an alert|ignores silences"), list("group related alerts|attach the runbook to each page")},
		}},
	{"data", list("ibex|lark|narwhal|quail|jackal"),
		list("across a daylight saving change|for archived projects|with custom fields|above 50,000 rows|at the turn of the year|when a column is empty|for merged teams|in non-UTC workspaces"),
		[]area{
			{"CSV export", "exports", list("shifts columns to the left|cuts off the last page|mangles line breaks"), list("run on a schedule|keep the view's column order")},
			{"the burndown chart", "reports", list("counts reopened work twice|starts a day early|draws below zero"), list("mark changes of scope|leave out weekends")},
			{"the import wizard", "imports", list("loses due dates|duplicates labels|reports success too early"), list("preview the first rows|undo a whole import")},
			{"the weekly digest", "email", list("covers the wrong week|arrives with no content|links to missing pages"), list("let readers choose the day|highlight overdue work")},
		}},
}
