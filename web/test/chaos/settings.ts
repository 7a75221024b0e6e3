/** Reads a number from the environment. Make passes an unset variable as empty. */
export function setting(
  name: string,
  usual: number,
  fits: (value: number) => boolean,
  expects: string,
): number {
  const text = process.env[name]
  if (!text) return usual
  if (!fits(Number(text))) throw new Error(`${name} is ${expects}, not "${text}"`)
  return Number(text)
}
