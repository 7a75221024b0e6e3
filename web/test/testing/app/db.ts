import { createDatabase } from 'tabstep'
import { collections } from './schema.js'

export const db = createDatabase({ name: 'tasks', collections })
