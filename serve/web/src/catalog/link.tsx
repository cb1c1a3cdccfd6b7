import type { ComponentChildren, VNode } from "preact";

/** Any other address is one that a browser cannot open, or as with javascript:, must not. */
export const isWebAddress = (href: string): boolean => /^https?:\/\//i.test(href);

/** A link to an address that a publisher gave. It is plain text unless that is on the web. */
export function OutsideLink({
  href,
  children,
}: {
  href: string;
  children: ComponentChildren;
}): VNode {
  if (!isWebAddress(href)) return <span>{children}</span>;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
