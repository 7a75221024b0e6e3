// What `uploads` compares: one outbox, drained in two ways.

export const OFFLINE_WRITES = 1000
export const UPLOAD_ROUND_TRIP_MS = 100

export const UPLOAD_WAYS = { singly: 'With `upload`', batches: 'With `uploadBatch`' }

export const UPLOAD_FIGURES = {
  accepted: { label: 'Until the server has accepted all', unit: 'ms' },
  confirmed: { label: 'Until all are confirmed', unit: 'ms' },
  requests: { label: 'Requests', unit: 'count' },
} as const

export type UploadWay = keyof typeof UPLOAD_WAYS
export type UploadMetric = `upload.${UploadWay}.${keyof typeof UPLOAD_FIGURES}`

export const UPLOADS = Object.fromEntries(
  Object.entries(UPLOAD_WAYS).flatMap(([way, wayLabel]) =>
    Object.entries(UPLOAD_FIGURES).map(([name, { label, unit }]) => [
      `upload.${way}.${name}`,
      { label: `${wayLabel}: ${label}`, unit },
    ]),
  ),
) as Record<UploadMetric, { label: string; unit: 'ms' | 'count' }>
