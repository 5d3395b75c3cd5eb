// Logs in, and shows the page that the address names. A page is {title, element, tab, update(status)}.

import { get, post } from "./api.js";
import { faint, form, h, input, linkTo, show } from "./dom.js";
import { failoverPage } from "./failover.js";
import { groupPage, groupsPage } from "./groups.js";
import { historyPage } from "./history.js";
import { linksPage } from "./links.js";
import { overviewPage } from "./overview.js";
import { sitePage, topicPage } from "./sites.js";
import { followStatus } from "./status.js";

const flowPages = { overview: overviewPage, links: linksPage, groups: groupsPage, failover: failoverPage, history: historyPage };
const [main, nav, account, notice] = ["main", "nav", "#account", "#notice"].map((name) => document.querySelector(name));

let session = null;
let page = null;
let status = null;
let stopFollowing = () => {};
const waiting = faint("Asking the sites…");
const otherTabs = new BroadcastChannel("twinlog");

function drawTabs(current) {
  const tabs = [
    ...Object.keys(session.has_flows ? flowPages : {}).map((name) => [name, linkTo(name, {}, name[0].toUpperCase() + name.slice(1))]),
    ...session.sites.map(({ site }) => [`site ${site}`, linkTo("site", { site }, `Site ${site}`)]),
  ];
  for (const [name, tab] of tabs) if (name === current) tab.setAttribute("aria-current", "page");
  show(nav, tabs.map(([, tab]) => tab));
}

function refresh() {
  const follows = Boolean(page.update);
  waiting.hidden = !follows || status !== null || notice.hasChildNodes();
  page.element.hidden = follows && status === null;
  page.element.classList.toggle("stale", follows && notice.hasChildNodes());
  if (follows && status) page.update(status);
}

function navigate() {
  if (!session) return;
  const [, wanted, query] = location.hash.match(/^(?:#\/(\w*)\??(.*))?/);
  const pages = new Map(Object.entries({ ...(session.has_flows && { ...flowPages, group: groupPage }), site: sitePage, topic: topicPage }));
  const name = pages.has(wanted) ? wanted : [...pages.keys()][0];
  page = pages.get(name)({ session, parameters: Object.fromEntries(new URLSearchParams(query)) });
  document.title = `${page.title} · Twinlog`;
  drawTabs(page.tab || name);
  show(main, h("h1", {}, page.title), waiting, page.element);
  refresh();
}

function onStatus(latest, failure) {
  const age = status && ` What is shown is from ${new Date(status.time_ms).toLocaleTimeString()}.`;
  show(notice, failure && [`The status is unknown: ${failure.message}.`, age]);
  status = latest || (status && { ...status, verdict: "unknown" });
  refresh();
}

function askForLogin() {
  const fields = [
    input("Name", "user", { required: true, autocomplete: "username" }),
    input("Password", "password", { type: "password", required: true, autocomplete: "current-password" }),
  ];
  show(main, h("section", { class: "login" }, h("h1", {}, "Log in"), form(fields, "Log in", (values) => post("login", values).then(start))));
  fields[0].control.focus();
}

function leave() {
  const done = () => {
    otherTabs.postMessage("loggedout");
    start();
  };
  post("logout").then(done, (failure) => show(account, h("span", { class: "bad", role: "alert" }, `You are still logged in: ${failure.message}.`), logOutButton()));
}

const logOutButton = () => h("button", { click: leave }, "Log out");

function enter(data) {
  stopFollowing();
  session = status = null;
  for (const part of [main, nav, account, notice]) show(part);
  if (data.has_users && !data.user) return askForLogin();
  session = data;
  show(account, session.user ? [`${session.user} (${session.role})`, logOutButton()] : "Status only: there are no users");
  navigate();
  if (session.has_flows) stopFollowing = followStatus(session.flows, onStatus);
}

const start = () => get("session").then(enter, (failure) => void show(notice, failure.message));

window.addEventListener("hashchange", () => {
  navigate();
  main.focus({ preventScroll: true });
  window.scrollTo(0, 0);
});
otherTabs.addEventListener("message", () => enter({ has_users: true }));
window.addEventListener("loggedout", () => session && start());
start();
