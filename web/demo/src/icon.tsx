const PATHS = {
  tab: 'M7 3H4a1.5 1.5 0 0 0-1.5 1.5V12A1.5 1.5 0 0 0 4 13.5h7.5A1.5 1.5 0 0 0 13 12V9M10 2.5h3.5V6M13.5 2.5l-6 6',
  traffic: 'M1.5 8h3l2-5 3 10 2-5h3',
  deploy: 'M8 10V2.5M5 5.5l3-3 3 3M2.5 10v3.5h11V10',
  reject: 'M2.5 8a5.5 5.5 0 0 0 11 0 5.5 5.5 0 0 0-11 0M4.2 4.2l7.6 7.6',
  power: 'M8 2v5.5M4.5 4.3a5.3 5.3 0 1 0 7 0',
  search: 'M2.5 7a4.5 4.5 0 0 0 9 0 4.5 4.5 0 0 0-9 0M10.5 10.5l3 3',
  back: 'M13 8H3M7 4 3 8l4 4',
  close: 'm4 4 8 8M12 4l-8 8',
}

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg aria-hidden="true" viewBox="0 0 16 16">
      <path d={PATHS[name]} />
    </svg>
  )
}
