import { createDatabase, uploadTo } from 'tabstep'
import { createTabstep } from 'tabstep/react'
import { rejectOnRequest } from './rejection.js'
import { schema } from './schema.js'

/** It opens while the page paints, and its queries show the last visit's results until it has. */
export const database = createDatabase({
  name: 'tracker',
  collections: schema,
  uploadBatch: rejectOnRequest(uploadTo('/v1/writes')),
})

export const { TabstepProvider, useQuery, useStatus } = createTabstep<typeof schema>()
