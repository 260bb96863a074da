const { React, ReactDOM, GraphiQL } = window;
const url = new URL('graphql', location.href).href;
const defaultQuery = `# The published tables are under silver and gold. Ctrl-Space completes names.
{
  runs(limit: 5) {
    items { id status created_at }
  }
}
`;

document.querySelector('form').addEventListener('submit', (event) => {
  event.preventDefault();
  start(document.querySelector('#key').value.trim()).catch((error) => {
    document.querySelector('output').textContent = error.message;
  });
});

/** The key lives in this page only, and is never stored. */
async function start(key) {
  const headers = { authorization: `Bearer ${key}` };
  const response = await fetch(`${url}?query={__typename}`, { headers });
  if (!response.ok) throw new Error((await response.json()).detail);
  const fetcher = GraphiQL.createFetcher({
    url,
    headers,
    subscriptionUrl: url.replace(/^http/, 'ws'),
    wsConnectionParams: headers,
  });
  ReactDOM.createRoot(document.querySelector('main')).render(React.createElement(GraphiQL, { fetcher, defaultQuery }));
}
