// A CloudFront function: it sees each request before the cache does.
function handler(event) {
  var request = event.request;
  if (request.uri.startsWith("/v1/")) {
    // API Gateway must be sent its own host, so this is how the API learns which to put in links.
    request.headers["x-forwarded-host"] = { value: request.headers.host.value };
  } else if (request.uri === "/drive") {
    // The app's service worker covers only the address with the slash.
    return { statusCode: 301, headers: { location: { value: "/drive/" } } };
  } else if (request.uri.endsWith("/")) {
    request.uri += "index.html";
  }
  return request;
}
