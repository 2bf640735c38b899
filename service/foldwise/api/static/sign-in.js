// A link from another site comes without the cookie, but this page's own requests carry it.
// So someone who is signed in already goes straight on.

const root = new URL("..", import.meta.url);
const answer = await fetch(new URL("v1/overviews?limit=1", root));
if (answer.ok) location.replace(new URL(`./${document.querySelector("[name=address]").value}`, root));
