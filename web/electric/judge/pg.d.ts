// The little of node-postgres that the tests use. The package has no types of its own.
declare module 'pg' {
  export class Client {
    constructor(config: { connectionString: string; options: string; types: object })
    connect(): Promise<void>
    query(sql: string): Promise<{ rows: Record<string, string | null>[] }>
    end(): Promise<void>
  }
  export function escapeLiteral(text: string): string
}
