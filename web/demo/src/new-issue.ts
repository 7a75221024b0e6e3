// The form that files an issue.

import { uuid } from 'tabstep'
import { perform } from './actions.js'
import { copy, field, find } from './dom.js'
import { Draft } from './draft.js'
import { addOptions } from './options.js'
import { issueLink } from './route.js'
import type { Tracker } from './schema.js'

export function newIssuePage(db: Tracker, signal: AbortSignal): HTMLElement {
  const page = copy('#new-issue')
  addOptions(page)
  field('priority', page).value = '0'

  // A real server would give out the numbers. Here, two people who are offline can pick the same.
  const last = db.collections.issues.query({ orderBy: { number: 'desc' }, limit: 1 })
  const stop = last.subscribe(({ complete }) => {
    find<HTMLButtonElement>('[type="submit"]', page).disabled = !complete
  })
  signal.addEventListener('abort', stop)

  new Draft(db, find('form', page), {
    name: 'new issue',
    signal,
    changed(drafted) {
      find('.drafted', page).hidden = !drafted
    },
    async submit({ title = '', description = '', priority, team = '', assignee, label }, forget) {
      const issue = { id: uuid(), number: (last.current.rows[0]?.number ?? 0) + 1 }
      const fields = {
        title: title.trim(),
        description: description.trim(),
        priority: Number(priority),
        team,
        assignee: assignee || null,
        labels: label ? [label] : [],
      }
      await perform(db, { kind: 'file', issue, fields }, forget)
      if (!signal.aborted) location.replace(issueLink(issue.id))
    },
  })
  return page
}
