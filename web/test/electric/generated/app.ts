// An app's additions to what `tabstep-dev schema` writes for cmd/tabstep-dev/testdata/related.sql.
// declarations.spec.ts copies this file to where it has generated the others.

import {
  collection,
  extendCollection,
  extendSources,
  jsonb,
  open,
  type UploadBody,
  WriteRejected,
} from 'tabstep'
import { collections as generated } from './generated.js'

declare function receive(body: string): Promise<{ status: number; body: string }>

let headersAsked = false

const base = extendSources(generated, {
  headers() {
    headersAsked = true
    return {}
  },
})

const collections = {
  ...base,
  profiles: extendCollection(base.profiles, { columns: { settings: jsonb<{ theme?: string }>() } }),
  tasks: extendCollection(base.tasks, {
    indexes: [['title']],
    search: ['title'],
    relations: { drafts: { many: 'drafts', on: { id: 'task_id' } } },
    defaults: { title: 'Untitled' },
    source: { params: { where: "title <> 'Hidden'" } },
  }),
  drafts: collection({ key: 'task_id', columns: { task_id: 'int8', body: 'text' } }),
}

async function upload(write: UploadBody) {
  const { status, body } = await receive(JSON.stringify(write))
  if (status !== 200) throw new WriteRejected(body)
  return JSON.parse(body)
}

/** Writes through the generated declarations, and returns what the page then reads. */
export async function run() {
  const db = await open({ name: 'related', collections, upload })
  const { users, tasks, readings, companies } = db.collections
  await Promise.all(Object.values(db.collections).map((each) => each.count().once()))

  const write = await db.write((tx) => {
    const ann = tx.users.insert({ name: 'Ann' })
    tx.profiles.insert({ user_id: ann, settings: { theme: 'dark' } })
    const parent = tx.tasks.insert({ title: 'Paint the shed', created_by: ann, stage: 'done', estimate: 3 })
    tx.tasks.insert({ title: 'Buy paint', created_by: ann, parent_id: parent, stage: 'doing' })
    tx.tasks.insert({ created_by: ann, parent_id: parent })
    tx.task_labels.insert({ task_id: parent, label_id: tx.labels.insert({ name: 'garden' }) })
    tx.drafts.insert({ task_id: parent, body: 'Which colour?' })
    tx.readings.insert({})
    tx.companies.insert({ id: 'acme' })
    tx.boxes.insert({ company_id: 'acme', id: 1 })
    tx.letters.insert({ id: 1, company_id: 'acme', box_id: 1 })
  })
  await write.confirmed

  const include = { children: { orderBy: { stage: 'asc' } }, labels: true, drafts: true } as const
  const [shed] = await tasks.query({ search: 'shed', include }).once()
  if (!shed) throw new Error('the search found nothing')
  const ann = await users.get(shed.created_by, { include: { profile: true } })
  const read = {
    shed,
    theme: ann?.profile?.settings.theme,
    readings: await readings.query().once(),
    companies: await companies.query({ include: { boxes: { include: { letters: true } } } }).once(),
    headersAsked,
  }

  // The server is not asked, so only the generated cascade can hide the children.
  Object.assign(globalThis, { receive: () => new Promise(() => {}) })
  await tasks.delete(shed.id)
  return { ...read, tasksAfterDelete: await tasks.query().once() }
}
