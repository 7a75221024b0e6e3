// One issue with its comments, and the means to change it.

import { uuid } from 'tabstep'
import { actionOf, type Fields, perform, type Step } from './actions.js'
import { showAge } from './age.js'
import { copy, field, find, setText } from './dom.js'
import { Draft } from './draft.js'
import { counted, mention, moment } from './format.js'
import { List, type Renderer } from './list.js'
import { writeEntry } from './outbox.js'
import { wireProperties } from './properties.js'
import type { Tracker } from './schema.js'
import { type Authored, type Comment, oneIssue } from './views.js'

const commentEntry: Renderer<Comment> = {
  template: '#comment',
  key: (comment) => comment.comment_id,
  fill(node, { commenter, body, commented_at, comment_pending }) {
    find('b', node).textContent = mention(commenter)
    find('.body', node).textContent = body
    find('.pending', node).hidden = !comment_pending
    showAge(find('time', node), commented_at)
  },
}

export function issuePage(db: Tracker, id: string, signal: AbortSignal): HTMLElement {
  const page = copy('#issue')
  const thread = new List(find('.thread', page), commentEntry)
  const rejections = new List(find('.writes', page), writeEntry(db))
  // The forms are hidden until there is an issue.
  let issue: Authored

  const subject = () => ({ id, number: issue.number })
  const edit = (fields: Partial<Fields>, also?: Step) =>
    perform(db, { kind: 'edit', issue: subject(), fields }, also)

  const showProperties = wireProperties(find('.properties', page), edit)
  const editor = wireEditor()
  new Draft(db, find('.reply', page), {
    name: `comment on ${id}`,
    signal,
    changed(drafted) {
      find('.reply .drafted', page).hidden = !drafted
    },
    async submit({ body = '' }, forget) {
      if (!body.trim()) return db.write(forget)
      return perform(db, { kind: 'comment', issue: subject(), id: uuid(), body: body.trim() }, forget)
    },
  })

  const stops = [
    oneIssue(db, id).subscribe(({ rows, complete, error }) => {
      const [first] = rows
      const absence = complete ? 'There is no such issue. It was deleted, or never accepted.' : 'Loading…'
      setText(find('.absent', page), first ? '' : (error?.message ?? absence))
      find('.present', page).hidden = !first
      if (!first) return

      issue = first
      const comments = rows.filter((row) => row.comment_id !== null)
      describe(page, issue, comments.length)
      showProperties(issue)
      editor.rebase({ title: issue.title, description: issue.description })
      thread.render(comments)
    }),
    db.writes.subscribe(({ rows }) => {
      rejections.render(rows.filter((write) => write.state === 'rejected' && actionOf(write).issue.id === id))
    }),
  ]
  for (const stop of stops) signal.addEventListener('abort', stop)
  return page

  function wireEditor(): Draft {
    const form = find<HTMLFormElement>('.editor', page)
    const button = find('.edit', page)
    const toggle = (editing: boolean) => {
      const hadFocus = form.contains(document.activeElement)
      form.hidden = !editing
      find('.text', page).hidden = editing
      if (hadFocus && !editing) button.focus()
    }
    button.addEventListener('click', () => {
      toggle(true)
      field('title', form).focus()
    })
    for (const type of ['submit', 'reset']) form.addEventListener(type, () => toggle(false))

    return new Draft(db, form, {
      name: `edit of ${id}`,
      signal,
      changed(drafted) {
        find('.drafted', form).hidden = !drafted
        // If the draft has gone, another tab may have saved it.
        if (drafted || !form.contains(document.activeElement)) toggle(drafted)
      },
      submit({ title = '', description = '' }, forget) {
        // Sending only what changed leaves other people's edits of the rest alone.
        const fields = {
          ...(title !== issue.title && { title: title.trim() }),
          ...(description !== issue.description && { description: description.trim() }),
        }
        return Object.keys(fields).length > 0 ? edit(fields, forget) : db.write(forget)
      },
    })
  }
}

function describe(page: HTMLElement, issue: Authored, comments: number): void {
  setText(find('h2', page), issue.title)
  setText(find('.byline', page), `#${issue.number} by ${mention(issue.author)}`)
  setText(find('.description', page), issue.description)
  setText(find('.created', page), moment(issue.created_at))
  setText(find('.updated', page), moment(issue.updated_at))
  setText(find('h3', page), counted(comments, 'comment'))
  find('.meta .pending', page).hidden = !issue.pending
}
