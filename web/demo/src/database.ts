import { open } from 'tabstep'
import { createTabstep } from 'tabstep/react'
import { rejectOnRequest } from './rejection.js'
import { schema } from './schema.js'
import { upload } from './upload.js'

/** Resolves as soon as stored rows can be read, whether or not the server is there. */
export const database = open({ name: 'tracker', collections: schema, upload: rejectOnRequest(upload) })

export const { TabstepProvider, useQuery, useStatus } = createTabstep<typeof schema>()
