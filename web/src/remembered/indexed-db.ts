// The IndexedDB database that has the remembered results of all of a site's databases.

/** A new layout needs a new name. An upgrade would wait for every tab that has the old one open. */
const NAME = 'tabstep.remembered.1'

const STORE_NAMES = ['marks', 'results']

export interface Stores {
  marks: IDBObjectStore
  results: IDBObjectStore
}

/** The index of `results` that has each database's from the oldest to the newest. */
export const BY_AGE = 'byAge'

let connection: Promise<IDBDatabase> | undefined

/**
 * Runs one transaction, and resolves with what `makeRequests` returned once that has committed. All requests
 * are made at once, so the browser can finish the transaction even if this page is suspended meanwhile.
 */
export async function transact<T>(
  mode: 'read' | 'write' | 'writeDurably',
  makeRequests: (stores: Stores) => T,
): Promise<T> {
  connection ??= connect()
  const transaction = (await connection).transaction(
    STORE_NAMES,
    mode === 'read' ? 'readonly' : 'readwrite',
    {
      durability: mode === 'writeDurably' ? 'strict' : 'relaxed',
    },
  )
  const requests = makeRequests({
    marks: transaction.objectStore('marks'),
    results: transaction.objectStore('results'),
  })
  transaction.commit()
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve
    transaction.onabort = () => reject(transaction.error)
  })
  return requests
}

/** Begins to open the database, for a transaction that is about to be wanted. */
export function connectEarly(): void {
  connection ??= connect()
}

/** The range of the keys that are lists and begin with these elements. */
export function keysFrom(...prefix: string[]): IDBKeyRange {
  // A list sorts after every string and number.
  return IDBKeyRange.bound(prefix, [...prefix, []])
}

function connect(): Promise<IDBDatabase> {
  const connecting = openDatabase()
  const disconnect = () => {
    if (connection === connecting) connection = undefined
  }
  connecting.then((database) => {
    // The user or the app may delete the database at any time. The next transaction then makes a new one.
    database.onclose = disconnect
    database.onversionchange = () => {
      database.close()
      disconnect()
    }
  }, disconnect)
  return connecting
}

async function openDatabase(): Promise<IDBDatabase> {
  const request = indexedDB.open(NAME)
  request.onupgradeneeded = () => {
    request.result.createObjectStore('marks')
    request.result.createObjectStore('results').createIndex(BY_AGE, ['owner', 'savedAt'])
  }
  await new Promise((resolve, reject) => {
    request.onsuccess = resolve
    request.onerror = () => reject(request.error)
  })
  const database = request.result
  if (STORE_NAMES.every((name) => database.objectStoreNames.contains(name))) return database
  database.close()
  indexedDB.deleteDatabase(NAME)
  throw new Error(`${NAME} is damaged, and is being deleted`)
}
