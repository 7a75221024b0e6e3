// The two lists that `related` measures. Each contender's page, and the benchmark itself, writes them in the same way.

export type ListName = 'flat' | 'nested'

declare global {
  /** Shows a list in place of the last, and returns when it was asked for. */
  var showList: (list: ListName) => number
}

export interface Overview {
  title: string
  author: string | undefined
  comments: number
  latest: readonly { id: string; author: string | undefined }[]
}

/** All that the nested list shows of an issue, as the title of its line. */
export function overviewText({ title, author, comments, latest }: Overview): string {
  const excerpts = latest.map((comment) => `${comment.id} by ${comment.author}`)
  return `${title} by ${author}, with ${comments} comments: ${excerpts.join(', ')}`
}
