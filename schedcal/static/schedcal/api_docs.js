"use strict";

const domNode = document.getElementById("swagger-ui");
SwaggerUIBundle({ domNode, url: domNode.dataset.spec, validatorUrl: null, syntaxHighlight: false });
