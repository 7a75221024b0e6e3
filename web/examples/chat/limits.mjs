/** The page and the server both check this. A file waits in one write, which tabstep limits to 16 MiB. */
export const MAX_FILE_BYTES = 5 * 2 ** 20
