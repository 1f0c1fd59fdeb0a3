// Streamlit redraws when the history changes, which is far quicker than loading a page.
if (!window.followsLinks) {
  window.followsLinks = true;
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="./"]');
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState({}, "", link.href);
    dispatchEvent(new PopStateEvent("popstate"));
    if (!("stays" in link.dataset)) document.querySelector(".stMain").scrollTo(0, 0);
  });
}
