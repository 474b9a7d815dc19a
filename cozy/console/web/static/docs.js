// The API's page: Swagger UI, with the token that the dashboard was given.
import { authorisation } from "./api.js";

const reply = await fetch("openapi.json", { headers: authorisation() });
document.getElementById("locked").hidden = reply.ok;
if (reply.ok) {
  SwaggerUIBundle({
    spec: await reply.json(),
    dom_id: "#api",
    validatorUrl: null,
    showMutatedRequest: false, // Keeps the token off the screen.
    requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...authorisation() } }),
  });
}
